"""Cut a film into files: exactly, by encoding again, or at keyframes, by copying."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from scenecol import files, progress
from scenecol.errors import OutputError
from scenecol.media.copier import Copier, create, picture_time_base
from scenecol.media.decode import frames_at
from scenecol.media.film import Film
from scenecol.media.pictures import HDR_TRANSFERS
from scenecol.media.sound import timed_frames

X264_OPTIONS = {"crf": "18", "preset": "veryfast"}
SAMPLE_RATE = 48_000
LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}
# Stamps jitter; sound is taken as unbroken until they disagree with it by this much.
DRIFT_SECONDS = 0.02
RGB_MATRIX = 0


class Cut(NamedTuple):
    path: Path
    start_frame: int
    end_frame: int


def encode(film: Film, cuts: Sequence[Cut]) -> None:
    """Write H.264 and AAC in MP4. The cuts are in order, and the film is decoded once."""
    numbers = [number for cut in cuts for number in range(cut.start_frame, cut.end_frame)]
    sound, tick = _Sound(film), picture_time_base(film)
    frames = frames_at(film, numbers)
    with progress.task("Encoding", len(numbers)) as advance:
        for cut in cuts:
            start = float(film.times[cut.start_frame]) if cut.start_frame else 0.0
            with _clip(cut.path, "mp4", "Try --copy") as output:
                video = output.add_stream("libx264", film.video.frame_rate, X264_OPTIONS)
                codec = video.codec_context
                video.time_base = codec.time_base = tick
                audio = sound.add_to(output, start)
                reformatter = VideoReformatter()
                for number, frame in islice(frames, cut.end_frame - cut.start_frame):
                    if number == cut.start_frame:
                        _set_up(video, film, frame)
                    picture = _fitted(frame, codec, reformatter)
                    picture.pts = round((film.times[number] - start) / tick)
                    picture.time_base, picture.duration = tick, 0
                    picture.pict_type = PictureType.NONE
                    output.mux(video.encode(picture))
                    if audio:
                        for piece in sound.until(film.times[number + 1]):
                            output.mux(audio.encode(piece))
                    advance(1)
                output.mux(video.encode() + (audio.encode() if audio else []))


def copy(film: Film, cuts: Sequence[Cut], muxer: str) -> list[float]:
    """Start each file at the last keyframe up to its cut. Return how many seconds early that is."""
    with Copier(film, with_data=False) as copier, progress.task("Copying", len(cuts)) as advance:
        frames = copier.film.entry_frames
        entries = frames.searchsorted([cut.start_frame for cut in cuts], "right") - 1
        starts = film.times[frames[entries]]
        for cut, entry, next_start in zip(cuts, entries, [*starts[1:], math.inf], strict=False):
            with _clip(cut.path, muxer, "Leave out --copy") as output:
                again_from = -math.inf if next_start == film.times[0] else next_start
                copier.write(output, entry, cut.end_frame, again_from)
            advance(1)
    return [float(film.times[cut.start_frame] - s) for cut, s in zip(cuts, starts, strict=True)]


@contextmanager
def _clip(path: Path, muxer: str, remedy: str) -> Iterator[OutputContainer]:
    try:
        with files.atomic(path, tidy=True) as partial, create(partial, muxer) as output:
            yield output
    except av.FFmpegError as error:
        raise OutputError(f"{path}: cannot be made ({error.strerror}). {remedy}.") from error


def _set_up(video: av.VideoStream, film: Film, frame: av.VideoFrame) -> None:
    """Use square pixels and even sides, which every player takes."""
    size = [side + side % 2 for side in (film.video.width, film.video.height)]
    codec = video.codec_context
    codec.width, codec.height = size[::-1] if film.quarter_turns % 2 else size
    codec.pix_fmt = "yuv420p10le" if frame.color_trc in HDR_TRANSFERS else "yuv420p"
    codec.color_trc, codec.color_primaries = frame.color_trc, frame.color_primaries
    codec.colorspace = Colorspace.ITU709 if frame.colorspace == RGB_MATRIX else frame.colorspace
    codec.thread_type = "AUTO"
    if film.quarter_turns:
        video.set_display_rotation(90 * film.quarter_turns)


def _fitted(
    frame: av.VideoFrame, codec: av.VideoCodecContext, reformatter: VideoReformatter
) -> av.VideoFrame:
    return reformatter.reformat(
        frame,
        *(codec.width, codec.height, codec.pix_fmt),
        dst_colorspace=Colorspace.ITU709 if frame.colorspace == RGB_MATRIX else None,
        src_color_range=frame.color_range,
        dst_color_range=ColorRange.MPEG,
    )


class _Sound:
    """The default sound track as one unbroken run of samples, silent wherever the film has none."""

    def __init__(self, film: Film) -> None:
        first = next(timed_frames(film), None)
        self._layout = first and av.AudioLayout(LAYOUTS.get(first[1].layout.nb_channels, "stereo"))
        self._pieces = self._resampled(film)
        self._piece: tuple[int, np.ndarray] | None = (0, np.zeros((0, 1), np.float32))
        self._start = self._position = 0

    def add_to(self, output: OutputContainer, start: float) -> av.AudioStream | None:
        """Begin a clip at `start` seconds."""
        if not self._layout:
            return None
        self._start = self._position = round(start * SAMPLE_RATE)
        audio = output.add_stream("aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout=self._layout)
        audio.codec_context.bit_rate = 96_000 * min(self._layout.nb_channels, 5)
        return audio

    def until(self, seconds: float) -> Iterator[av.AudioFrame]:
        """Yield what follows the last call, at most a second at a time."""
        assert self._layout
        while (count := min(round(seconds * SAMPLE_RATE) - self._position, SAMPLE_RATE)) > 0:
            samples = np.zeros((count, self._layout.nb_channels), np.float32)
            while self._piece:
                at, piece = self._piece[0] - self._position, self._piece[1]
                if (first := max(at, 0)) < (stop := min(at + len(piece), count)):
                    samples[first:stop] = piece[first - at : stop - at]
                if at + len(piece) > count:
                    break
                self._piece = next(self._pieces, None)
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", self._layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, self._position - self._start
            self._position += count
            yield frame

    def _resampled(self, film: Film) -> Iterator[tuple[int, np.ndarray]]:
        """Yield (samples, channels) pieces, each with its first sample's number."""
        setup, position, resampler = None, 0, av.AudioResampler()
        for seconds, frame in timed_frames(film):
            found = frame.format.name, frame.layout.name, frame.sample_rate
            if found != setup or abs(seconds - position / SAMPLE_RATE) > DRIFT_SECONDS:
                setup, position = found, round(seconds * SAMPLE_RATE)
                resampler = av.AudioResampler("flt", self._layout, SAMPLE_RATE)
            frame.pts = None
            for piece in resampler.resample(frame):
                yield position, piece.to_ndarray().reshape(piece.samples, -1)
                position += piece.samples
