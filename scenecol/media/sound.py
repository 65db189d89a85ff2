"""A film's sound on the picture's clock, and its log-mel spectrogram."""

import threading
from collections.abc import Iterator
from functools import cache

import av
import numpy as np
from av.stream import Discard

from scenecol.media.container import open_container, read_packets, sound_stream
from scenecol.media.film import Film
from scenecol.timeline.material import (
    MEL_BANDS,
    MEL_DB_PER_LEVEL,
    MEL_FLOOR_DB,
    MEL_STEPS_PER_SECOND,
)

SAMPLE_RATE = 16_000
STEP_SAMPLES = SAMPLE_RATE // MEL_STEPS_PER_SECOND
# Stamps jitter; sound is taken as unbroken until they disagree with it by this much.
DRIFT_SECONDS = 0.1
PIECE_SECONDS = 8


def timed_frames(film: Film) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield each decoded piece of sound with its start in a player's seconds."""
    with open_container(film.path) as container:
        stream = sound_stream(container)
        if stream is None:
            return
        for other in container.streams:
            if other.index != stream.index:
                other.discard = Discard.all
        stream.codec_context.thread_count = 1
        decode, tick = stream.codec_context.decode, float(stream.time_base or 0)
        timestamps, position, expected = film.timestamps, 0, 0.0
        has_joins, offset = len(timestamps.joins) > 0, float(timestamps.offsets[0])
        for packet in read_packets(container, stream):
            try:
                frames = decode(packet)
            except av.FFmpegError:
                continue  # What is lost reads as silence.
            for frame in frames:
                if frame.pts is None:
                    seconds = expected
                elif has_joins:
                    position = packet.pos or position
                    seconds = timestamps.player_seconds(frame.pts * tick, position)
                else:
                    seconds = frame.pts * tick + offset
                yield seconds, frame
                expected = seconds + frame.samples / frame.sample_rate


def log_mel(film: Film, stopped: threading.Event | None = None) -> np.ndarray | None:
    """(steps, MEL_BANDS) uint8 levels, or None for a film that is silent throughout."""
    if not film.has_sound:
        return None
    levels = np.zeros((int(np.ceil(film.times[-1] * MEL_STEPS_PER_SECOND)), MEL_BANDS), np.uint8)
    rest, rest_at = np.zeros(0, np.float32), 0
    for seconds, samples in _mono_pieces(film):
        if stopped and stopped.is_set():
            return None
        at = round(seconds * SAMPLE_RATE)
        if abs(at - rest_at - len(rest)) > DRIFT_SECONDS * SAMPLE_RATE:
            rest, rest_at = np.zeros(at % STEP_SAMPLES, np.float32), at - at % STEP_SAMPLES
        samples = np.concatenate([rest, samples])
        whole = len(samples) - len(samples) % STEP_SAMPLES
        steps = np.arange(rest_at, rest_at + whole, STEP_SAMPLES) // STEP_SAMPLES
        inside = (steps >= 0) & (steps < len(levels))
        piece = (mel_decibels(samples[:whole]) - MEL_FLOOR_DB) / MEL_DB_PER_LEVEL
        levels[steps[inside]] = np.nan_to_num(piece[inside]).round().clip(0, 255)
        rest, rest_at = samples[whole:], rest_at + whole
    return levels if levels.any() else None


def _mono_pieces(film: Film) -> Iterator[tuple[float, np.ndarray]]:
    """Yield unbroken stretches at SAMPLE_RATE. Resampling seconds at a time halves the cost."""
    setup, start, end = None, 0.0, 0.0
    waiting, resampler = av.AudioFifo(), av.AudioResampler()

    def drain(last: bool) -> Iterator[tuple[float, np.ndarray]]:
        if (frame := waiting.read()) is not None:
            frame.pts = None
            frames = resampler.resample(frame) + (resampler.resample(None) if last else [])
            if frames:
                yield start, np.concatenate([frame.to_ndarray()[0] for frame in frames])

    for seconds, frame in timed_frames(film):
        rate = frame.sample_rate
        found = frame.format.name, frame.layout.name, rate
        is_broken = found != setup or abs(seconds - end) > DRIFT_SECONDS
        if is_broken or end - start > PIECE_SECONDS:
            yield from drain(last=is_broken)
            if is_broken:
                waiting, resampler = av.AudioFifo(), av.AudioResampler("flt", "mono", SAMPLE_RATE)
                setup, end = found, seconds
            start = end
        frame.pts = None
        waiting.write(frame)
        end += frame.samples / rate
    yield from drain(last=True)


def mel_decibels(samples: np.ndarray) -> np.ndarray:
    """(steps, MEL_BANDS) from whole steps of mono samples. A full-scale tone is near 0 dB."""
    window = np.hanning(STEP_SAMPLES + 1)[:-1].astype(np.float32)
    spectrum = np.fft.rfft(samples.reshape(-1, STEP_SAMPLES) * (window * 2 / window.sum()))
    power = (spectrum.real**2 + spectrum.imag**2) @ mel_filters()
    return 10 * np.log10(np.maximum(power, 10 ** (MEL_FLOOR_DB / 10)))


@cache
def mel_filters() -> np.ndarray:
    """(bins, MEL_BANDS) triangles on the HTK mel scale, as librosa's without its import time."""
    top = 2595 * np.log10(1 + SAMPLE_RATE / 2 / 700)
    corners = 700 * (10 ** (np.linspace(0, top, MEL_BANDS + 2) / 2595) - 1)
    hertz = np.fft.rfftfreq(STEP_SAMPLES, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)]
    return np.array(triangles, np.float32).T
