"""No film that is unfinished, or still being written, is replaced."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

import av
import pytest

from scenecol import convert_chapters, detect_shots, read_chapters
from scenecol.errors import FilmError, ScenecolError
from scenecol.formats.outputs import plan
from scenecol.formats.writing import OutputOptions
from scenecol.media.chapters import has_chapters
from scenecol.media.film import Film
from scenecol.media.write import unfinished
from scenecol.workflows.results import Request
from scenecol.workflows.shots import write_shots
from tests.platforms import linux_only

LAYOUTS = {
    "plain.mkv": [],
    "index_first.mkv": ["-reserve_index_space", "2000"],
    "fast_start.mp4": ["-movflags", "faststart"],
    "fast_start.mov": ["-movflags", "faststart"],
    "fragments.mp4": ["-movflags", "frag_keyframe+empty_moov"],
    "indexed_fragments.mp4": ["-movflags", "dash+global_sidx+frag_keyframe+skip_trailer"],
}


@pytest.fixture(autouse=True)
def chapter_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.txt").write_text("0:00 One\n0:01 Two\n")


@pytest.fixture(params=LAYOUTS)
def whole(request, film, ffmpeg):
    return ffmpeg("-i", film, "-c", "copy", *LAYOUTS[request.param], Path(request.param))


def assert_refused(film, cause="unfinished|not a video"):
    before = film.read_bytes()
    with pytest.raises(ScenecolError, match=cause):
        convert_chapters(film, "two.txt", [], in_place=True)
    assert film.read_bytes() == before
    assert not list(Path().glob(".partial*"))


def zeroed(data, start, stop):
    return data[:start] + bytes(stop - start) + data[stop:]


def test_a_whole_film_is_accepted(whole):
    convert_chapters(whole, "two.txt", [], in_place=True)
    assert [scene.title for scene in read_chapters(whole, whole).scenes] == ["One", "Two"]


@pytest.mark.parametrize("share", [0.5, 0.99])
@pytest.mark.parametrize("is_preallocated", [False, True])
def test_a_download_that_has_not_reached_the_end(whole, share, is_preallocated):
    data = whole.read_bytes()
    kept = data[: int(len(data) * share)]
    whole.write_bytes(kept.ljust(len(data) * is_preallocated, b"\0"))
    assert_refused(whole)


@pytest.mark.parametrize("share", [0.2, 0.45, 0.7])
def test_a_download_that_lacks_one_block(whole, share):
    data = whole.read_bytes()
    start = int(len(data) * share)
    whole.write_bytes(zeroed(data, start, start + 16 * 1024))
    assert_refused(whole)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "libx264"), ("a.mp4", "libx264"), ("a.mov", "prores")]
)
def test_a_missing_block_inside_one_large_frame(name, codec, ffmpeg):
    noise = "color=gray:s=640x360:d=2:r=2,noise=alls=80:allf=t"
    film = ffmpeg("-f", "lavfi", "-i", noise, "-c:v", codec, Path(name))
    start = int(Film.open(film).packets.position[1]) + 4096
    film.write_bytes(zeroed(film.read_bytes(), start, start + 16 * 1024))
    assert_refused(film)


def test_silence_and_black_are_no_holes(ffmpeg):
    sources = "-f", "lavfi", "-i", "color=black:s=160x90:d=2", "-f", "lavfi", "-i", "anullsrc=d=2"
    codecs = "-c:v", "rawvideo", "-pix_fmt", "rgb24", "-c:a", "pcm_s16le"
    film = ffmpeg(*sources, *codecs, Path("blank.mov"))
    convert_chapters(film, "two.txt", [], in_place=True)
    assert has_chapters(film)


@pytest.mark.parametrize("name", ["fragments.mp4", "indexed_fragments.mp4"])
def test_fragments_that_stop_between_two(name, film, ffmpeg):
    path = ffmpeg("-i", film, "-c", "copy", *LAYOUTS[name], Path(name))
    os.truncate(path, path.read_bytes().rindex(b"moof") - 4)
    assert_refused(path)


@pytest.mark.parametrize(
    ("name", "options"), [("live.mkv", {}), ("live.mp4", {"movflags": "frag_keyframe+empty_moov"})]
)
def test_a_recording_in_progress_ends_whole(name, options, film):
    options = options | {"flush_packets": "1"}
    with av.open(str(film)) as source, av.open(name, "w", container_options=options) as recording:
        track = recording.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(p for p in source.demux(video=0) if p.size):
            packet.stream = track
            recording.mux(packet)
            if number == 250:
                assert_refused(Path(name), "unfinished")
                # The same bytes, as a recorder on another machine would show them.
                assert_refused(Path(shutil.copy(name, f"remote-{name}")), "unfinished")
    assert Film.open(name).frame_count == 300


@linux_only
def test_a_film_that_another_program_may_write(film):
    copy = Path(shutil.copy(film, "a.mkv"))
    with copy.open("ab") as held:
        writer = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=held)
    assert_refused(copy, "still changing")
    convert_chapters(copy, "two.txt", "copy.mkv")  # It is complete, so a copy lacks nothing.
    writer.communicate()
    with copy.open("rb"):
        convert_chapters(copy, "two.txt", [], in_place=True)
    assert has_chapters(copy)


@linux_only
def test_a_writer_that_knows_the_film_by_another_name(film):
    copy = Path(shutil.copy(film, "a.mkv"))
    os.link(copy, "download.mkv")
    with Path("download.mkv").open("ab"):
        assert_refused(copy, "still changing")


@linux_only
def test_a_stalled_download_is_not_copied_until_it_is_abandoned(film, ffmpeg, caplog):
    path = ffmpeg("-i", film, "-c", "copy", "-movflags", "faststart", Path("a.mp4"))
    data = path.read_bytes()
    path.write_bytes(zeroed(data, len(data) // 2, len(data)))
    with path.open("r+b"), pytest.raises(FilmError, match="still changing"):
        convert_chapters(path, "two.txt", "copy.mp4")
    convert_chapters(path, "two.txt", "copy.mp4")
    assert "has holes" in caplog.text


def test_a_tag_after_a_finished_matroska_file_stays(film):
    tag, path = b"TAG" + b"An ID3 tag".ljust(125), Path("a.mkv")
    path.write_bytes(film.read_bytes() + tag)
    convert_chapters(path, "two.txt", [], in_place=True)
    assert has_chapters(path) and path.read_bytes().endswith(tag)
    path.write_bytes(film.read_bytes() + film.read_bytes())
    assert_refused(path)


@linux_only
def test_force_does_not_put_a_copy_over_a_recording(film):
    with Path("live.mkv").open("wb", buffering=0) as recording:
        recording.write(b"the first seconds")
        with pytest.raises(FilmError, match="still changing"):
            convert_chapters(film, "two.txt", "live.mkv", force=True)
    assert Path("live.mkv").read_bytes() == b"the first seconds"


@linux_only
def test_a_growing_broadcast_is_not_copied_either(film, ffmpeg):
    recording = ffmpeg("-i", film, "-c", "copy", Path("live.ts"))
    with recording.open("ab"), pytest.raises(FilmError, match="still changing"):
        convert_chapters(recording, "two.txt", "copy.mkv")
    assert not Path("copy.mkv").exists()


@pytest.mark.parametrize("specs", [[], ["copy.mp4"]])
def test_a_film_that_changes_during_its_analysis(specs, film, ffmpeg):
    path = ffmpeg("-i", film, "-c", "copy", Path("a.mp4"))
    [job] = plan(specs, [(path, path)], OutputOptions(in_place=not specs))
    assert job.prepare()
    result = detect_shots(path)
    with path.open("ab") as file:
        file.write(b"\0\0\0\x08free")
    with pytest.raises(FilmError, match="still changing"):
        job.write(result)
    assert path.read_bytes().endswith(b"free") and not Path("copy.mp4").exists()


def test_a_writer_that_comes_back_at_intervals(film, ffmpeg, monkeypatch):
    path, stopped = ffmpeg("-i", film, "-c", "copy", Path("a.mp4")), threading.Event()
    monkeypatch.setattr(unfinished, "QUIET_SECONDS", 2)

    def touch_now_and_then():
        while not stopped.wait(0.4):
            os.utime(path)

    writer = threading.Thread(target=touch_now_and_then)
    writer.start()
    try:
        assert_refused(path, "still changing")
    finally:
        stopped.set()
        writer.join()


def test_damage_that_only_decoding_shows(film, ffmpeg, caplog):
    path = ffmpeg("-i", film, "-c", "copy", Path("a.mp4"))
    data, start = bytearray(path.read_bytes()), int(Film.open(path).packets.position[140])
    data[start : start + 400] = b"\xff" * 400
    path.write_bytes(data)
    request = Request([path], options=OutputOptions(in_place=True))
    assert write_shots(request, "learned", cache=False) == 1
    assert "left as it is" in caplog.text and path.read_bytes() == data


def test_what_can_be_read_of_an_abandoned_download_is_still_copied(film, caplog):
    Path("half.mkv").write_bytes(film.read_bytes()[: film.stat().st_size // 2])
    convert_chapters("half.mkv", "two.txt", "copy.mkv")
    assert has_chapters(Path("copy.mkv")) and "cut short" in caplog.text
