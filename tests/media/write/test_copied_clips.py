"""A copied clip keeps all that says how it is played, and the tags that are true of it."""

from pathlib import Path

import av
import pytest
from av.stream import Disposition

from scenecol import cut_clips
from scenecol.errors import OutputError
from scenecol.media.film import Film
from scenecol.media.write import clips
from tests.films import film_of_shots
from tests.formats.samples import probe, run
from tests.media.write.verify.test_inventory import (
    DOLBY_VISION,
    SPHERE,
    TO_THE_PICTURE,
    records,
    with_box,
)


@pytest.fixture(autouse=True)
def chapter_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.txt").write_text("0:00 One\n0:01.2 Two\n")


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """Two seconds of HEVC with a sync frame at 1 s, by extension."""
    folder = tmp_path_factory.mktemp("hevc")
    options = {"preset": "ultrafast", "x265-params": "log-level=0:keyint=25:scenecut=0"}
    return {
        suffix: film_of_shots(folder / f"a{suffix}", (50,), codec="libx265", options=options)
        for suffix in (".mp4", ".mov")
    }


def copied(film):
    return [clip.path for clip in cut_clips(film, "clips", chapters="two.txt", copy=True)]


@pytest.mark.parametrize(("record", "kind"), [(DOLBY_VISION, "dovi_conf"), (SPHERE, "spherical")])
@pytest.mark.parametrize(
    ("suffix", "clip_suffix"), [(".mp4",) * 2, (".mov", ".mp4"), (".mkv",) * 2]
)
def test_dolby_vision_and_360_records_stay(record, kind, suffix, clip_suffix, films, ffmpeg):
    film = with_box(films.get(suffix, films[".mp4"]), record, *TO_THE_PICTURE, b"hev1")
    if suffix == ".mkv":
        film = ffmpeg("-i", film, "-c", "copy", Path("film.mkv"))
    film = film.rename(film.with_suffix(suffix))
    found = [(clip.suffix, records(clip)[kind]) for clip in copied(film)]
    assert found == [(clip_suffix, records(film)[kind])] * 2


def test_a_container_that_would_lose_a_record_is_refused(films, tmp_path):
    film = Film.open(with_box(films[".mp4"], DOLBY_VISION, *TO_THE_PICTURE, b"hev1"))
    with pytest.raises(OutputError, match="a copied clip would lose its Dolby Vision record"):
        clips.copy(film, [clips.ClipSpan(Path("clip.mov"), 0, 25)], "mov")
    assert not list(tmp_path.glob("*clip*"))


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_the_date_and_tags_stay_and_the_timecode_moves_on(suffix, films, ffmpeg, program):
    tags = {"creation_time": "2020-05-01T10:00:00.000000Z", "CATALOG": "A1"}
    options = [word for pair in tags.items() for word in ("-metadata", "=".join(pair))]
    options += ["-timecode", "10:00:00:00", "-movflags", "use_metadata_tags"]
    _, clip = copied(ffmpeg("-i", films[".mp4"], "-c", "copy", *options, f"film{suffix}"))
    assert tags.items() <= probe(program("ffprobe"), clip, "-show_format")["format"]["tags"].items()
    assert (clip.suffix, Film.open(clip).video.timecode) == (suffix, "10:00:01:00")


def test_matroskas_statistics_are_left_behind_and_a_regional_language_stays(films, program):
    run(program("mkvmerge"), "-o", "film.mkv", "--language", "1:pt-BR", films[".mp4"])
    _, clip = copied("film.mkv")
    tracks = probe(program("ffprobe"), clip, "-show_streams")["streams"]
    assert {name for track in tracks for name in track["tags"]} == {"DURATION", "language"}
    assert tracks[0]["tags"]["DURATION"].startswith("00:00:01.0")
    assert b'"pt-BR"' in run(program("mkvmerge"), "-J", clip)


def test_subtitles_that_are_off_stay_off(films, ffmpeg):
    Path("a.srt").write_text("1\n00:00:00,200 --> 00:00:00,800\nHello.\n")
    film = ffmpeg(
        "-i", films[".mp4"], "-i", "a.srt", "-c", "copy", "-c:s", "mov_text", Path("a.mp4")
    )
    data = bytearray(film.read_bytes())
    data[data.rindex(b"tkhd") + 7] &= ~1  # the last track's flag "enabled"
    film.write_bytes(data)
    with av.open(str(copied(film)[0])) as clip:
        assert [bool(s.disposition & Disposition.default) for s in clip.streams] == [1, 1, 0]


def test_the_reel_and_a_tracks_name_stay(films, ffmpeg):
    tags = "-metadata:s:a", "title=Microphone", "-metadata:s:v", "reel_name=A001"
    film = ffmpeg("-i", films[".mov"], "-c", "copy", "-timecode", "01:00:00:00", *tags, "a.mov")
    with av.open(str(copied(film)[1])) as clip:
        assert clip.streams.audio[0].metadata["name"] == "Microphone"
        assert clip.streams.data[0].metadata["reel_name"] == "A001"
