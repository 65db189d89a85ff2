"""A clip's sound: the film's default track as AAC, in step with the picture."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import av
import numpy as np
from av.container import OutputContainer

from scenecol.media.film import Film
from scenecol.media.sound import sound_format, sound_frames

SAMPLE_RATE = 48_000
# Any other number of channels is mixed to stereo.
LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}
BIT_RATE_PER_CHANNEL = 96_000
MAX_BIT_RATE = 5 * BIT_RATE_PER_CHANNEL
# Stamps jitter, so sound is taken as unbroken until they disagree with it by this much.
DRIFT_SECONDS = 0.02


class _Piece(NamedTuple):
    """(samples, channels) values. The first is sample number `start` of the film."""

    start: int
    samples: np.ndarray


class SoundEncoder:
    """Encodes the sound of a film's clips, in order. Where the film has none, it adds silence."""

    stream: av.AudioStream

    def __init__(self, film: Film, layout: av.AudioLayout) -> None:
        self._layout = layout
        self._pieces = _resampled(film, layout)
        self._piece = next(self._pieces, None)
        self._clip_start = self._position = 0

    @classmethod
    def of(cls, film: Film) -> Self | None:
        """None for a film that has no sound that can be decoded."""
        for _, frame in sound_frames(film):
            return cls(film, av.AudioLayout(LAYOUTS.get(frame.layout.nb_channels, "stereo")))
        return None

    def start_clip(self, output: OutputContainer, start_seconds: float) -> None:
        """Add `stream` to a new clip."""
        self._clip_start = self._position = round(start_seconds * SAMPLE_RATE)
        options = {"aac_coder": "fast"}
        self.stream = output.add_stream("aac", SAMPLE_RATE, options, layout=self._layout)
        bit_rate = BIT_RATE_PER_CHANNEL * self._layout.nb_channels
        self.stream.codec_context.bit_rate = min(bit_rate, MAX_BIT_RATE)

    def encode_until(self, seconds: float) -> Iterator[av.Packet]:
        """Encode on to this time of the film, at most a second at a time."""
        stop = round(seconds * SAMPLE_RATE)
        while self._position < stop:
            samples = self._next_samples(min(stop - self._position, SAMPLE_RATE))
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", self._layout)
            frame.sample_rate = SAMPLE_RATE
            frame.pts = self._position - self._clip_start
            self._position += len(samples)
            yield from self.stream.encode(frame)

    def _next_samples(self, count: int) -> np.ndarray:
        """(count, channels) from the current position on."""
        samples = np.zeros((count, self._layout.nb_channels), np.float32)
        while self._piece:
            piece_start = self._piece.start - self._position
            piece_stop = piece_start + len(self._piece.samples)
            first, stop = max(piece_start, 0), min(piece_stop, count)
            if first < stop:
                samples[first:stop] = self._piece.samples[first - piece_start : stop - piece_start]
            if piece_stop > count:
                break
            self._piece = next(self._pieces, None)
        return samples


def _resampled(film: Film, layout: av.AudioLayout) -> Iterator[_Piece]:
    resampler = av.AudioResampler()
    current_format = None
    position = 0
    for seconds, frame in sound_frames(film):
        has_drifted = abs(seconds - position / SAMPLE_RATE) > DRIFT_SECONDS
        if has_drifted or sound_format(frame) != current_format:
            resampler = av.AudioResampler("flt", layout, SAMPLE_RATE)
            current_format = sound_format(frame)
            position = round(seconds * SAMPLE_RATE)
        frame.pts = None
        for resampled in resampler.resample(frame):
            yield _Piece(position, resampled.to_ndarray().reshape(resampled.samples, -1))
            position += resampled.samples
