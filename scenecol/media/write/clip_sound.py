"""A clip's sound: the film's default track as AAC, in step with the picture."""

from collections.abc import Iterator

import av
import numpy as np
from av.container import OutputContainer

from scenecol.media.film import Film
from scenecol.media.sound import timed_frames

SAMPLE_RATE = 48_000
LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}
# Stamps jitter; sound is taken as unbroken until they disagree with it by this much.
DRIFT_SECONDS = 0.02


class ClipSound:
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
