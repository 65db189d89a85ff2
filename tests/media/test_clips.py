from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

from scenecol.media import clips
from scenecol.media.film import Film
from tests.export.samples import run
from tests.films import SAMPLE_RATE, write_film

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
    return [clips.Cut(folder / f"{a}{suffix}", a, b) for a, b in pairwise(EDGES)]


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
    clips.encode(Film.open(tmp_path / "phone.mp4"), [clips.Cut(tmp_path / "clip.mp4", 0, 1)])
    clip = Film.open(tmp_path / "clip.mp4")
    assert (clip.video.width, clip.video.height, clip.quarter_turns) == (48, 96, 1)
