from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

from scenecol.media.film import Film
from scenecol.media.write import clips
from tests.films import SAMPLE_RATE, write_film
from tests.formats.samples import probe, run

EDGES = [0, 13, 14, 47, 90]
BITS = 7
RATE = Fraction(30000, 1001)


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """Each frame shows its number in binary, and a click sounds as every fifth one starts."""
    bits = (np.arange(EDGES[-1])[:, None] >> np.arange(BITS)) & 1
    pictures = [np.uint8(np.kron(row[None, :, None] * 255, np.ones((48, 16, 3)))) for row in bits]
    sound = np.zeros(round(EDGES[-1] / RATE * SAMPLE_RATE))
    for frame in range(5, EDGES[-1], 5):
        sound[round(frame / RATE * SAMPLE_RATE) :][:16] = 0.9
    options = {"x264-params": "keyint=20:min-keyint=20:scenecut=0:open-gop=1:b-adapt=0"}
    path = tmp_path_factory.mktemp("counter") / "counter.mkv"
    return write_film(path, pictures, sound, RATE, options=options, sound_codec="flac")


def seen(path):
    """The number on each frame, and when it is shown."""
    with av.open(path) as clip:
        frames = [(f.to_ndarray(format="gray")[24, 8::16], f.time) for f in clip.decode(video=0)]
    return {int((row > 128) @ 2 ** np.arange(BITS)): time for row, time in frames}


def clicks(path):
    with av.open(path) as clip:
        loud = [
            f.time + np.flatnonzero(np.abs(samples) > 0.4) / f.sample_rate
            for f in clip.decode(audio=0)
            for samples in av.AudioResampler("flt").resample(f)[0].to_ndarray()
        ]
    times = np.concatenate(loud)
    return times[np.diff(times, prepend=-1) > 0.05].tolist()


def cuts(folder, suffix):
    return [clips.ClipSpan(folder / f"{a}{suffix}", a, b) for a, b in pairwise(EDGES)]


@pytest.mark.parametrize(
    ("name", "options", "silent_before"),
    [
        ("same.mkv", ["-c", "copy"], 0),
        ("offset.ts", ["-c:v", "copy", "-c:a", "aac", "-b:a", "128k"], 0),
        ("late_sound.mkv", ["-c:v", "copy", "-c:a", "flac", "-af", "atrim=0.9"], 27),
    ],
)
def test_clips_hold_exactly_their_frames_with_sound_in_step(
    name, options, silent_before, counter, program, tmp_path
):
    run(program("ffmpeg"), "-i", counter, *options, tmp_path / name)
    clips.encode(Film.open(tmp_path / name), cuts(tmp_path, ".mp4"))
    for cut in cuts(tmp_path, ".mp4"):
        frames = seen(cut.path)
        assert list(frames) == list(range(cut.start_frame, cut.end_frame))
        due = [time for frame, time in frames.items() if frame % 5 == 0 and frame > silent_before]
        assert clicks(cut.path) == pytest.approx(due, abs=0.003)


def test_a_copy_starts_at_a_keyframe_and_says_how_early(counter, tmp_path):
    early = clips.copy(Film.open(counter), cuts(tmp_path, ".mkv"), "matroska")
    assert early == pytest.approx([float(frames / RATE) for frames in (0, 13, 14, 7)], abs=0.001)
    for cut, first in zip(cuts(tmp_path, ".mkv"), [0, 0, 0, 40], strict=True):
        frames = seen(cut.path)
        assert list(frames)[: cut.end_frame - first] == list(range(first, cut.end_frame))
        due = [frames[n] for n in range(first + 5, cut.end_frame, 5)]
        assert [time for time in clicks(cut.path) if time > 0.1][: len(due)] == pytest.approx(
            due, abs=0.003
        )


def test_a_turned_film_with_wide_pixels_keeps_its_shape(tmp_path):
    with av.open(tmp_path / "phone.mp4", "w") as phone:
        video = phone.add_stream("libx264", 25, width=64, height=48)
        video.codec_context.sample_aspect_ratio = Fraction(3, 2)
        video.set_display_rotation(90)
        phone.mux(
            video.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8)))
            + video.encode()
        )
    clips.encode(Film.open(tmp_path / "phone.mp4"), [clips.ClipSpan(tmp_path / "clip.mp4", 0, 1)])
    clip = Film.open(tmp_path / "clip.mp4")
    assert (clip.video.width, clip.video.height, clip.quarter_turns) == (48, 96, 1)


@pytest.fixture
def clip_of(program, tmp_path):
    """Encode the film from a frame on, and return what ffprobe says of the clip."""

    def encode(path, start_frame=2):
        film, clip = Film.open(path), tmp_path / "clip.mp4"
        clips.encode(film, [clips.ClipSpan(clip, start_frame, film.frame_count)])
        return probe(program("ffprobe"), clip, "-show_format", "-show_streams", "-show_frames")

    return encode


def fields(size, order):
    """ffmpeg's options for ten frames with red in the top field and blue in the bottom one."""
    lines = "geq=r='255*(1-mod(Y,2))':g=0:b='255*mod(Y,2)'"
    source = f"color=s={size}:r=25:d=0.04,format=gbrp,{lines},loop=9:1"
    return "-f", "lavfi", "-i", source, "-vf", f"setfield={order},scale=interl=-1"


def pictures(report):
    return [frame for frame in report["frames"] if frame["media_type"] == "video"]


@pytest.mark.parametrize(
    ("name", "size", "order", "options"),
    [
        ("tape.avi", "720x576", "bff", "-pix_fmt yuv420p -c:v dvvideo"),
        (
            "wide.ts",
            "64x48",
            "tff",
            "-aspect 16:9 -pix_fmt yuv422p -c:v mpeg2video -q 1 -flags +ildct",
        ),
        ("odd_fields.mkv", "64x54", "bff", "-pix_fmt yuv422p -c:v ffv1 -field_order bb"),
        ("header_only.mkv", "64x48", "bff", "-pix_fmt yuv422p -c:v huffyuv -field_order bb"),
    ],
)
def test_fields_stay_apart_and_in_their_order(
    name, size, order, options, ffmpeg, clip_of, tmp_path
):
    report = clip_of(ffmpeg(*fields(size, order), *options.split(), tmp_path / name))
    assert report["streams"][0]["field_order"] == {"tff": "tt", "bff": "bb"}[order]
    flags = {(frame["interlaced_frame"], frame["top_field_first"]) for frame in pictures(report)}
    assert flags == {(1, int(order == "tff"))}
    with av.open(tmp_path / "clip.mp4") as clip:
        luma, _, red = (
            np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, 8].astype(int)
            for plane in next(clip.decode(video=0)).planes
        )
    assert luma[::2].min() > luma[1::2].max() + 20
    assert red[::2].min() > red[1::2].max() + 80


def test_fields_of_an_odd_height_gain_a_line_each(ffmpeg, clip_of, tmp_path):
    options = "-pix_fmt", "yuv420p", "-c:v", "mpeg2video", "-flags", "+ilme+ildct", "-top", "1"
    [track] = clip_of(ffmpeg(*fields("64x54", "tff"), *options, tmp_path / "a.ts"))["streams"]
    assert (track["height"], track["field_order"]) == (56, "tt")


def test_a_clip_that_turns_interlaced_is_encoded_as_fields(ffmpeg, clip_of, tmp_path):
    whole = ffmpeg(
        *fields("64x48", "prog"), "-c:v", "libx264", "-pix_fmt", "yuv420p", tmp_path / "a.ts"
    )
    options = "-c:v", "libx264", "-pix_fmt", "yuv420p", "-x264-params", "bff=1"
    split = ffmpeg(*fields("64x48", "bff"), *options, "-output_ts_offset", 0.48, tmp_path / "b.ts")
    assert {frame["interlaced_frame"] for frame in pictures(clip_of(whole))} == {0}
    (tmp_path / "both.ts").write_bytes(whole.read_bytes() * 12 + split.read_bytes())
    last = pictures(clip_of(tmp_path / "both.ts"))[-1]
    assert (last["interlaced_frame"], last["top_field_first"]) == (1, 0)


@pytest.mark.parametrize(
    ("name", "extra"),
    [("a.mp4", {}), ("a.mov", {}), ("a.mkv", {}), ("a.mkv", {"CATALOG": "A1"})],
)
def test_the_date_place_language_and_titles_stay(name, extra, counter, ffmpeg, clip_of, tmp_path):
    tags = {"creation_time": "2020-05-01T10:00:00.000000Z", "title": "Été", **extra}
    stated = {**tags, "location": "+10.0000+020.0000/"}
    options = [word for pair in stated.items() for word in ("-metadata", "=".join(pair))]
    options += ["-metadata:s:a", "language=fra", "-metadata:s:a", "title=Version originale"]
    report = clip_of(
        ffmpeg("-i", counter, "-c:v", "copy", "-c:a", "aac", *options, tmp_path / name), 80
    )
    assert stated.items() <= report["format"]["tags"].items()
    sound = report["streams"][1]["tags"]
    assert (sound["language"], sound["handler_name"]) == ("fra", "Version originale")


def test_tags_that_measure_the_whole_film_are_left_behind(counter, ffmpeg, clip_of, tmp_path):
    tags = ["REPLAYGAIN_TRACK_GAIN=-3 dB", "NUMBER_OF_FRAMES=90", "BPS-eng=5", "IMDB_ID=tt1"]
    options = [word for tag in tags for word in ("-metadata", tag)]
    report = clip_of(ffmpeg("-i", counter, "-c", "copy", *options, tmp_path / "a.mkv"), 80)
    written_by_muxer = {"major_brand", "minor_version", "compatible_brands", "encoder"}
    assert report["format"]["tags"].keys() - written_by_muxer == {"IMDB_ID"}
    assert "timecode" not in report["streams"][0]["tags"]


@pytest.mark.parametrize(
    ("first", "expected"), [("00:00:58;00", "00:01:00;22"), ("23:59:58:00", "00:00:00:20")]
)
def test_a_clip_has_the_timecode_of_its_first_frame(
    first, expected, counter, ffmpeg, clip_of, tmp_path
):
    film = ffmpeg("-i", counter, "-c", "copy", "-metadata", f"timecode={first}", tmp_path / "a.mkv")
    assert clip_of(film, 80)["streams"][0]["tags"]["timecode"] == expected


def test_a_rate_too_high_for_timecode_still_gives_a_clip(ffmpeg, clip_of, tmp_path):
    source = "-f", "lavfi", "-i", "testsrc2=s=64x48:r=300:d=0.1"
    report = clip_of(ffmpeg(*source, "-metadata", "timecode=01:00:00:00", tmp_path / "fast.mkv"))
    assert len(pictures(report)) == 28


def test_hdr_keeps_its_colours_and_light_levels(ffmpeg, clip_of, tmp_path):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    film = ffmpeg(
        *("-f", "lavfi", "-i", "testsrc2=s=64x64:d=0.2", "-pix_fmt", "yuv420p10le"),
        *("-color_primaries", "bt2020", "-color_trc", "smpte2084", "-colorspace", "bt2020nc"),
        *(
            "-c:v",
            "libx265",
            "-x265-params",
            f"log-level=0:master-display={display}:max-cll=900,400",
        ),
        tmp_path / "hdr.mkv",
    )
    [stream] = clip_of(film)["streams"]
    described = [
        stream[key] for key in ("pix_fmt", "color_primaries", "color_transfer", "color_space")
    ]
    assert described == ["yuv420p10le", "bt2020", "smpte2084", "bt2020nc"]

    def light(path):
        with av.open(path) as container:
            data = next(container.decode(video=0)).side_data
            numbers = np.frombuffer(bytes(data["MASTERING_DISPLAY_METADATA"]), np.int32)[:20]
            return (numbers[::2] / numbers[1::2]).tolist(), bytes(data["CONTENT_LIGHT_LEVEL"])

    assert light(tmp_path / "clip.mp4") == light(film)


def test_a_mirrored_film_stays_mirrored(tmp_path):
    with av.open(tmp_path / "selfie.mp4", "w") as selfie:
        video = selfie.add_stream("libx264", 25, width=64, height=48)
        video.set_display_rotation(90, hflip=True)
        selfie.mux(video.encode(av.VideoFrame(64, 48)) + video.encode())
    clips.encode(Film.open(tmp_path / "selfie.mp4"), [clips.ClipSpan(tmp_path / "clip.mp4", 0, 1)])

    def matrix(name):
        with av.open(tmp_path / name) as container:
            return bytes(next(container.decode(video=0)).side_data["DISPLAYMATRIX"])

    assert matrix("clip.mp4") == matrix("selfie.mp4")
