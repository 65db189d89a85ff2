"""Files as users really have them give the right cuts, times and warnings."""

import csv
import io
import json
import re
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from scenecol import detect_shots
from scenecol.errors import FilmError
from scenecol.media.film import Film
from scenecol.media.pictures import pictures_at
from scenecol.pipeline.scan import extract, scan
from scenecol.timeline.material import MEL_STEPS_PER_SECOND
from scenecol.timeline.timecode import parse_time

CUTS = [2.4, 5.6, 9.2]
H264 = "-c:v libx264 -preset superfast"


def cases(awkward, *outcomes):
    with (awkward / "expected.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(rows) == 74
    return [row for row in rows if row["outcome"] in outcomes]


def is_right(case, result):
    expected = [float(cut) for cut in case["cuts"].split(",") if cut]
    found, tolerance = [shot["start"] for shot in result["shots"][1:]], float(case["tolerance"])
    if not all(any(abs(cut - start) <= tolerance for start in found) for cut in expected):
        return False
    if case["outcome"] == "partial":
        return bool(result["warnings"]) and result["duration"] <= float(case["duration"]) + 0.15
    is_as_long = abs(result["duration"] - float(case["duration"])) <= 0.15
    return len(found) == len(expected) and is_as_long and not result["warnings"]


@pytest.mark.parametrize(("command", "absolute"), [("segment", False), ("shots", True)])
def test_every_readable_file_is_right(awkward, cli, tmp_path, command, absolute):
    wrong, pending = [], cases(awkward, "ok", "partial")
    # Films that share a name would share an output, so they go in separate runs.
    while pending:
        batch = list({case["file"].rsplit(".", 1)[0]: case for case in pending}.values())
        pending = [case for case in pending if case not in batch]
        paths = [awkward / case["file"] if absolute else case["file"] for case in batch]
        output = ["-o", tmp_path / "{name}.json", "--force", "--no-cache"]
        run = cli(command, *output, "--", *paths, cwd=awkward)
        for case in batch:
            result = json.loads((tmp_path / case["file"]).with_suffix(".json").read_text())
            is_warned = f"{case['file']}: The " in run.stderr
            if not is_right(case, result) or is_warned != (case["outcome"] == "partial"):
                wrong.append(case["file"])
    assert not wrong


@pytest.mark.parametrize("absolute", [False, True])
def test_every_unusable_file_gets_one_line(awkward, cli, absolute):
    for case in cases(awkward, "error"):
        path = awkward / case["file"] if absolute else case["file"]
        run = cli("segment", path, status=1, cwd=awkward)
        assert re.fullmatch(rf"error: {re.escape(str(path))}: .+\. .+\.\n", run.stderr)
        assert not run.stdout


def test_a_warning_names_the_damaged_span(awkward):
    for case in cases(awkward, "partial"):
        warnings = " ".join(detect_shots(awkward / case["file"]).warnings)
        times = [parse_time(time) for time in re.findall(r"\d+:[\d:.]*\d", warnings)]
        assert any(6 < time < 8.1 for time in times), (case["file"], warnings)


def test_keyframes_and_sound_agree_with_the_corrected_clock(awkward):
    """Each shot of the master has a look of its own, and its third has a 660 Hz tone."""

    def scan_colours(path):
        material, reel = scan(path)
        middles = material.keyframes.frames[:, 1]
        stills = [reel.still(number) for number in middles]
        exact = [picture for _, picture in pictures_at(reel.film, middles)]
        return material, [np.mean(picture, axis=(0, 1)) for picture in stills + exact]

    master, colours = scan_colours(awkward / "master.mkv")
    band = master.log_mel[round(7 * MEL_STEPS_PER_SECOND)].argmax()
    names = "clock_jumps_back.ts clock_jumps_ahead.ts starts_at_100s.mkv broadcast.ts open_gop.mkv "
    names += "audio_starts_late.mkv audio_layout_change.ts two_audio_tracks.mkv surround.mkv "
    names += "h264_b_frames.avi variable_rate.mkv interlaced.vob"
    for name in names.split():
        material, found = scan_colours(awkward / name)
        assert np.abs(np.subtract(found, colours)).max() < 15, name
        tone = np.flatnonzero(material.log_mel.argmax(axis=1) == band) / MEL_STEPS_PER_SECOND
        tone = tone[(tone > 4.5) & (tone < 10)]
        longest = max(np.split(tone, np.flatnonzero(np.diff(tone) > 0.05) + 1), key=len)
        assert longest[[0, -1]] == pytest.approx([5.6, 9.16], abs=0.13), name


def test_pictures_are_upright_square_and_free_of_bars(awkward):
    def shape(name):
        material, _ = scan(awkward / name, sound=False)
        return Image.open(io.BytesIO(material.keyframes.jpeg(0, 1))).size

    assert shape("rotated.mp4") == (180, 320)
    assert shape("anamorphic.mkv") == (320, 180)
    assert shape("letterbox.mkv") == pytest.approx((299, 125), abs=4)


RELATIVES = {
    "hdr10.mkv": "-c:v libx265 -preset ultrafast -x265-params log-level=error -pix_fmt yuv420p10le "
    "-color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc",
    "hlg.mov": f"{H264} -pix_fmt yuv420p10le -color_primaries bt2020 -color_trc arib-std-b67 "
    "-colorspace bt2020nc",
    "phone.3gp": "-c:v h263 -s 176x144 -q:v 4 -an",
    "tape.dv": "-s 720x576 -pix_fmt yuv420p -an",
    "real.rm": "-c:v rv20 -s 320x176 -q:v 4 -an",
    "divx3.avi": "-c:v msmpeg4 -q:v 4",
    "lossless_rgb.avi": "-c:v utvideo -pix_fmt gbrp",
    "palette.gif": "-s 160x90 -an",
    "screen.mov": "-c:v qtrle -s 160x90",
    "alpha.webm": "-c:v libvpx -threads 1 -deadline realtime -pix_fmt yuva420p -auto-alt-ref 0 -an",
    "interlaced.m2ts": f"{H264} -flags +ilme+ildct",
    "intra_refresh.ts": f"{H264} -x264-params intra-refresh=1:keyint=25:scenecut=0",
    "raw.hevc": "-c:v libx265 -preset ultrafast -x265-params log-level=error -an",
    "raw.m2v": "-bf 2 -q:v 4 -an",
    # 33 bits of a 90 kHz clock last 95,443.7 s.
    "wraps_round.ts": f"{H264} -output_ts_offset 95438",
    "dropped_frames.mkv": f"{H264} -fps_mode vfr -vf select='lt(mod(n,10),7)'",
    "dropped_frames.avi": "-c:v mpeg4 -q:v 4 -fps_mode vfr -vf select='lt(mod(n,10),7)'",
    "telecine.mpg": "-c:v mpeg2video -q:v 4 -bf 2 -vf fps=24000/1001,telecine",
}


@pytest.mark.parametrize("name", RELATIVES)
def test_relatives(film, ffmpeg, tmp_path, name):
    path = ffmpeg("-i", film, *RELATIVES[name].split(), tmp_path / name)
    result = extract(path).timeline
    assert [shot.start for shot in result.shots[1:]] == pytest.approx(CUTS, abs=0.1)
    assert result.duration == pytest.approx(12, abs=0.2) and not result.warnings


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi", "a.flv", "a.ts"])
@pytest.mark.parametrize("rest", ["absent", "zeros"])
def test_an_unfinished_download_gives_what_is_there(film, ffmpeg, tmp_path, name, rest):
    options = "-c:v mpeg4 -q:v 4" if name == "a.avi" else "-c copy -movflags faststart"
    path = ffmpeg("-i", film, *options.split(), tmp_path / name)
    whole = Film.open(path).packets.position[190] + 77
    data = path.read_bytes()
    path.write_bytes(data[:whole].ljust(len(data) if rest == "zeros" else 0, b"\0"))
    result = detect_shots(path)
    assert [shot.start for shot in result.shots[1:]] == pytest.approx(CUTS[:2], abs=0.1)
    assert re.search(r"0:07\.", " ".join(result.warnings))


@pytest.mark.parametrize("seed", range(12))
def test_a_mutated_film_is_read_or_refused(film, ffmpeg, tmp_path, seed):
    path = ffmpeg(
        "-i", film, "-t", 4, "-c", "copy", tmp_path / f"a.{['mkv', 'mp4', 'ts'][seed % 3]}"
    )
    random, data = np.random.default_rng(seed), np.fromfile(path, np.uint8)
    places = (random.beta(0.3, 0.3, 40) * (len(data) - 1)).astype(int)
    data[places] = random.integers(0, 256, len(places))
    data.tofile(path)
    with suppress(FilmError):
        shots = extract(path).timeline.shots
        assert shots[0].start == 0 and all(shot.duration > 0 for shot in shots)
