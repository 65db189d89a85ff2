"""A film's sound on the picture's clock, and its log-mel spectrogram."""

import math
from collections.abc import Iterator

import av
import numpy as np

from scenecol import progress
from scenecol.media.container import discard_all_but, open_container, read_packets, sound_stream
from scenecol.media.film import Film
from scenecol.media.mel import SAMPLE_RATE, STEP_SAMPLES, mel_decibels
from scenecol.timeline.material import (
    MEL_BANDS,
    MEL_DB_PER_LEVEL,
    MEL_FLOOR_DB,
    MEL_STEPS_PER_SECOND,
)

# Stamps jitter, so sound is taken as unbroken until they disagree with it by this much.
DRIFT_SECONDS = 0.1
# Resampling this much at a time costs half as much as resampling each frame.
PIECE_SECONDS = 8


def sound_frames(film: Film) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield each decoded frame of the default track, with its start in a player's seconds."""
    with open_container(film.path) as container:
        stream = sound_stream(container)
        if stream is None:
            return
        discard_all_but(container, stream)
        decoder = stream.codec_context
        decoder.thread_count = 1
        tick = float(stream.time_base or 0)
        position = 0
        previous_end = 0.0
        for packet in read_packets(container, stream):
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                continue  # What is lost reads as silence.
            position = packet.pos or position
            for frame in frames:
                seconds = previous_end
                if frame.pts is not None:
                    seconds = film.timestamps.player_seconds(frame.pts * tick, position)
                yield seconds, frame
                previous_end = seconds + frame.samples / frame.sample_rate


def sound_format(frame: av.AudioFrame) -> tuple[str, str, int]:
    """What a resampler is set up for. A broadcast may change it midway."""
    return frame.format.name, frame.layout.name, frame.sample_rate


def log_mel(film: Film) -> np.ndarray | None:
    """(steps, MEL_BANDS) uint8 levels, or None for a film that is silent throughout."""
    if not film.has_sound:
        return None
    step_count = math.ceil(film.times[-1] * MEL_STEPS_PER_SECOND)
    levels = np.zeros((step_count, MEL_BANDS), np.uint8)
    with progress.task("Decoding sound", step_count) as advance:
        for first_step, samples in _whole_steps(film):
            piece = (mel_decibels(samples) - MEL_FLOOR_DB) / MEL_DB_PER_LEVEL
            steps = first_step + np.arange(len(piece))
            is_in_film = (steps >= 0) & (steps < step_count)
            levels[steps[is_in_film]] = np.nan_to_num(piece[is_in_film]).round().clip(0, 255)
            advance(len(piece))
    return levels if levels.any() else None


def _whole_steps(film: Film) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the samples of consecutive whole steps, with the number of the first step."""
    step = 0
    left_over = np.zeros(0, np.float32)
    for seconds, samples in _mono_pieces(film):
        start = round(seconds * SAMPLE_RATE)
        expected_start = step * STEP_SAMPLES + len(left_over)
        if abs(start - expected_start) > DRIFT_SECONDS * SAMPLE_RATE:
            step, silent_samples = divmod(start, STEP_SAMPLES)
            left_over = np.zeros(silent_samples, np.float32)
        samples = np.concatenate([left_over, samples])
        step_count = len(samples) // STEP_SAMPLES
        whole, left_over = np.split(samples, [step_count * STEP_SAMPLES])
        yield step, whole
        step += step_count


def _mono_pieces(film: Film) -> Iterator[tuple[float, np.ndarray]]:
    """Yield unbroken pieces of mono samples at SAMPLE_RATE, each with its start in seconds."""
    waiting = av.AudioFifo()
    resampler = av.AudioResampler()
    current_format = None
    start = end = 0.0
    for seconds, frame in sound_frames(film):
        is_break = sound_format(frame) != current_format or abs(seconds - end) > DRIFT_SECONDS
        if is_break or end - start > PIECE_SECONDS:
            yield from _resample_waiting(waiting, resampler, start, flush=is_break)
            start = end
        if is_break:
            waiting = av.AudioFifo()
            resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            current_format = sound_format(frame)
            start = end = seconds
        frame.pts = None
        waiting.write(frame)
        end += frame.samples / frame.sample_rate
    yield from _resample_waiting(waiting, resampler, start, flush=True)


def _resample_waiting(
    waiting: av.AudioFifo, resampler: av.AudioResampler, start: float, flush: bool
) -> Iterator[tuple[float, np.ndarray]]:
    """Empty the queue into one piece, or into none if it gives no samples."""
    frame = waiting.read()
    if frame is None:
        return
    frame.pts = None
    resampled = resampler.resample(frame)
    if flush:
        resampled += resampler.resample(None)
    if resampled:
        yield start, np.concatenate([part.to_ndarray()[0] for part in resampled])
