"""Read and check a film's .npz file: its shots, its features and perhaps its labels."""

import logging
import re
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import FormatError
from scenecol.library.parts.labels import Labels
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import NTSC_DENOMINATOR
from scenecol.timeline.values import TIME_DECIMALS, Shot, Transition, VideoFormat

MAX_UNPACKED_BYTES = 2**31
MAX_SHOTS = 200_000
MAX_FRAMES = 10**8
MAX_WIDTH = 16_384
MIN_FPS = 0.1
MAX_FPS = 1000
MODALITY_NAME = re.compile(r"\w[\w.+ -]{0,63}")
# 23.976 and 29.97 are NTSC's rates, written to three decimals.
NTSC_TOLERANCE_FPS = 0.0005
log = logging.getLogger("scenecol")


def read_features(path: Path, widths: Mapping[str, int]) -> tuple[Material, Labels | None]:
    """`widths` has the number of columns of each modality that is known so far."""
    arrays = _read_arrays(path)
    try:
        for name in ("shots", "fps"):
            if name not in arrays:
                raise ValueError(f"it has no array named {name}")
        fps = arrays.pop("fps")
        if fps.size != 1 or not MIN_FPS <= fps.item() <= MAX_FPS:
            raise ValueError(f"fps must be one number from {MIN_FPS} to {MAX_FPS}")
        timeline = timeline_of(path, arrays.pop("shots"), fps.item())
        shot_count = len(timeline.shots)
        labels = _checked_labels(arrays.pop("labels"), shot_count) if "labels" in arrays else None
        if not arrays:
            raise ValueError("it has no array of features")
        features = {
            name: checked_features(name, values, shot_count, widths.get(name))
            for name, values in arrays.items()
        }
    except ValueError as error:
        raise FormatError(f"{path}: {error}. Mend the file and import it again.") from error
    return Material(timeline, features=features), labels


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    remedy = "Write it with numpy.savez, from arrays of numbers."
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            assert archive.zip is not None
            if sum(member.file_size for member in archive.zip.filelist) > MAX_UNPACKED_BYTES:
                raise FormatError(f"{path}: unpacks to over 2 GiB. Import a modality at a time.")
            arrays = {name: np.asarray(values) for name, values in archive.items()}
    except FormatError:
        raise
    except Exception as error:  # zipfile, zlib and numpy's header parser each have their own.
        raise FormatError(f"{path}: cannot be read as arrays ({error}). {remedy}") from error
    for name, values in arrays.items():
        if values.dtype.kind not in "biuf":  # Bools, signed and unsigned integers, and floats.
            raise FormatError(f"{path}: {name} does not hold numbers. {remedy}")
    return arrays


def _checked_labels(values: NDArray[Any], shot_count: int) -> Labels:
    if values.shape != (shot_count - 1,):
        raise ValueError(f"labels is {values.shape}, but there are {shot_count - 1} cuts")
    if not np.isin(values, (0, 1)).all():
        raise ValueError("labels holds something other than 0 and 1")
    return Labels(values == 1)


def checked_features(
    name: str, values: NDArray[Any], shot_count: int, width: int | None
) -> NDArray[np.floating]:
    """Return (shots, width) floats to store, or raise ValueError with the cause."""
    if not MODALITY_NAME.fullmatch(name) or name in ("picture", "sound"):
        raise ValueError(f"{name!r} cannot name a modality; use a word other than picture or sound")
    if values.ndim != 2 or len(values) != shot_count or not values.size:
        raise ValueError(
            f"{name} is {values.shape}, but needs a row for each of {shot_count} shots"
        )
    if values.shape[1] > MAX_WIDTH:
        raise ValueError(f"{name} has over {MAX_WIDTH:,} columns, the limit; pool it")
    if width not in (None, values.shape[1]):
        raise ValueError(f"{name} has {values.shape[1]} columns here and {width} in other films")
    dtype = np.float16 if values.dtype == np.float16 else np.float32
    with np.errstate(over="ignore"):  # A value that is too large becomes infinite, and is refused.
        values = np.ascontiguousarray(values, dtype)
    is_finite = np.isfinite(values).all(axis=1)
    if not is_finite.all():
        raise ValueError(f"{name} is NaN or infinite at shot {is_finite.argmin()}")
    return values


def timeline_of(source: Path, spans: NDArray[Any], fps: float) -> Segmentation:
    """Tile a film from (shots, 2) first and last frames, or raise ValueError with the cause.

    A gap between two shots is a gradual transition, and the shots meet in its middle.
    """
    if spans.ndim != 2 or spans.shape[1] != 2 or not 0 < len(spans) <= MAX_SHOTS:
        raise ValueError(f"shots is {spans.shape}, but needs 2 columns and 1 to {MAX_SHOTS:,} rows")
    is_frame_number = (spans >= 0) & (spans < MAX_FRAMES) & (spans == np.floor(spans))
    if not is_frame_number.all():
        raise ValueError(f"shots must hold whole frame numbers from 0 to {MAX_FRAMES:,}")
    firsts = spans[:, 0].astype(np.int64)
    stops = spans[:, 1].astype(np.int64) + 1
    gap_stops = firsts[1:]
    gap_starts = np.minimum(stops[:-1], gap_stops)
    edges = np.concatenate([[0], (gap_starts + gap_stops) // 2, stops[-1:]])

    is_empty = (stops <= firsts) | (np.diff(edges) <= 0)
    is_wrong = is_empty | (np.diff(firsts, prepend=-1) <= 0)
    if is_wrong.any():
        raise ValueError(f"shot {is_wrong.argmax()} is empty or out of order")
    overlaps = np.flatnonzero(stops[:-1] > firsts[1:])
    if overlaps.size:
        log.warning(
            f"{source}: {overlaps.size} shots overlap the next, first shot {overlaps[0]}. "
            "Each now ends where the next starts."
        )

    transitions = [
        Transition("dissolve", start, stop) if start < stop else Transition.cut(stop)
        for start, stop in zip(gap_starts.tolist(), gap_stops.tolist(), strict=True)
    ]
    rate = _exact_rate(fps)
    frame_seconds = float(1 / rate)
    frames = edges.tolist()
    times = [round(frame * frame_seconds, TIME_DECIMALS) for frame in frames]
    shots = map(Shot, times, times[1:], frames, frames[1:], [None, *transitions])
    return Segmentation(source, VideoFormat(rate), tuple(shots))


def _exact_rate(fps: float) -> Fraction:
    ntsc_rate = Fraction(1000 * round(fps * (NTSC_DENOMINATOR / 1000)), NTSC_DENOMINATOR)
    if abs(ntsc_rate - fps) < NTSC_TOLERANCE_FPS:
        return ntsc_rate
    return Fraction(fps).limit_denominator(NTSC_DENOMINATOR)
