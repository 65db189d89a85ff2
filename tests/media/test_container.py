"""A file posing as a film reaches nothing else, and one past a limit is refused at once."""

import os
import re
import socket

import pytest

from scenecol import detect_shots
from scenecol.errors import FilmError
from scenecol.media import packets
from tests.platforms import posix_only

POSERS = {
    "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\n{target}\n#EXT-X-ENDLIST\n",
    "concat.mkv": "ffconcat version 1.0\nfile '{target}'\n",
    "dash.mpd": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period>'
    '<AdaptationSet mimeType="video/mp4"><Representation id="1" bandwidth="1">'
    "<BaseURL>{target}</BaseURL></Representation></AdaptationSet></Period></MPD>",
}


@pytest.fixture
def url():
    """An address on a server of our own, which must see no connection."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield f"http://127.0.0.1:{server.getsockname()[1]}/film.ts"
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", POSERS)
def test_a_playlist_is_not_followed(film, ffmpeg, url, tmp_path, name):
    ffmpeg("-i", film, "-c", "copy", tmp_path / "other.ts")
    for target in (url, "other.ts"):
        (tmp_path / name).write_text(POSERS[name].format(target=target))
        with pytest.raises(FilmError, match="is not a video"):
            detect_shots(tmp_path / name)


def test_a_name_is_never_a_protocol(film, url):
    for name in (url, f"concat:{film}", "pipe:0", f"file:{film}"):
        with pytest.raises(FilmError, match="no such file"):
            detect_shots(name)


@posix_only
def test_a_pipe_is_refused_without_waiting_for_it(tmp_path):
    os.mkfifo(tmp_path / "pipe.mkv")
    with pytest.raises(FilmError, match="not an ordinary file"):
        detect_shots(tmp_path / "pipe.mkv")


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@posix_only
def test_a_vast_picture_is_refused(cli, tmp_path):
    (tmp_path / "vast.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(999))
    run = cli("shots", tmp_path / "vast.y4m", status=1, preexec_fn=capped)
    assert re.search(r"vast\.y4m: .*16000x16000.*limit", run.stderr)


@posix_only
def test_an_endless_film_is_refused(cli, film, ffmpeg, tmp_path):
    stretch = ["-bsf:v", "setts=pts=PTS*20000:dts=DTS*20000"]
    path = ffmpeg("-i", film, "-an", "-c", "copy", *stretch, tmp_path / "endless.mkv")
    assert "limit of 48 hours" in cli("shots", path, status=1, preexec_fn=capped).stderr


def test_too_many_frames_are_refused(film, monkeypatch):
    monkeypatch.setattr(packets, "MAX_FRAMES", 200)
    with pytest.raises(FilmError, match="limit of 200 frames"):
        detect_shots(film, cache=False)
