"""Readers for each kind of file in MovieNet, and in what LGSS and BaSSL add to it."""

import json
import logging
import re
import tarfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenecol.errors import FormatError
from scenecol.library.importers.feature_files import checked_features, timeline_of
from scenecol.library.parts.keyframes import LooseKeyframes, PackedKeyframes, StoredKeyframes
from scenecol.library.parts.labels import Labels
from scenecol.support import text
from scenecol.timeline.material import KEYFRAMES_PER_SHOT
from scenecol.timeline.segmentation import Segmentation

FRAME_RATE = 24  # MovieNet stores none. The papers' metrics assume this one.
FILM_NAME = re.compile(r"[\w-]{1,64}")
KEYFRAME_NAME = re.compile(r"shot_(?P<shot>\d{4,5})_img_(?P<position>[012])\.jpg")
FEATURE_NAME = re.compile(r"shot_(?P<shot>\d{4,5})\.npy")
TWO_NUMBERS = re.compile(r"\s*(?P<first>\d{1,9})\s+(?P<second>-?\d{1,9})(\s|$)")
SHOT_ID_LIMIT = 10**5  # A shot's number has at most five digits.
MAX_LIST_BYTES = 16 * 2**20
# A few lost files are made up for by their neighbours. More mean an unfinished download.
MAX_MISSING_SHOTS = 2
MAX_MISSING_SHARE = 0.02
log = logging.getLogger("scenecol")

# By shot and position, a JPEG's offset and size in a tar. For a folder, each value is its own key.
KeyframeIndex = dict[tuple[int, int], tuple[int, int]]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn a fault in the data into a message that names the file."""
    try:
        yield
    except (ValueError, OverflowError, EOFError, MemoryError, tarfile.TarError) as error:
        raise FormatError(f"{path}: {error}. Download it again.") from error


def _read_pairs(path: Path) -> list[tuple[int, int]]:
    """Return the first two numbers of each line."""
    pairs = []
    with _reading(path):
        for number, line in enumerate(text.read_text(path, MAX_LIST_BYTES).splitlines(), 1):
            if row := TWO_NUMBERS.match(line):
                pairs.append((int(row["first"]), int(row["second"])))
            elif line.strip():
                raise ValueError(f"line {number} does not start with two whole numbers")
    return pairs


def read_shots(path: Path) -> Segmentation:
    return shots_of(path, np.array(_read_pairs(path)))


def shots_of(origin: Path, spans: NDArray[np.integer]) -> Segmentation:
    """`spans` is (shots, 2): each shot's first and last frame."""
    with _reading(origin):
        return timeline_of(origin, spans, FRAME_RATE)


def read_labels(path: Path) -> dict[int, int]:
    """Return the label of the cut after each shot."""
    pairs = _read_pairs(path)
    labels = dict(pairs)
    if len(labels) < len(pairs):
        raise FormatError(f"{path}: it labels a shot twice. Download it again.")
    return labels


def labels_of(origin: Path, labels: dict[int, int], shot_count: int) -> Labels:
    """N shots have N-1 labels, but one film has N and one N-2. As in BaSSL, -1 is a boundary."""
    cut_count = shot_count - 1
    has_gaps = sorted(labels) != list(range(len(labels)))
    with _reading(origin):
        if has_gaps or abs(len(labels) - cut_count) > 1:
            raise ValueError(f"its {len(labels)} labels do not fit a film of {shot_count} shots")
        if not set(labels.values()) <= {-1, 0, 1}:
            raise ValueError("a label is not 0, 1 or -1")
    return Labels(np.array([labels.get(cut, 0) != 0 for cut in range(cut_count)], bool))


def read_annotations(path: Path) -> dict[str, dict[int, int | None]]:
    """Read BaSSL's row for each shot. Returns the label, if there is one, by film and shot."""
    films: dict[str, dict[int, int | None]] = {}
    with _reading(path), path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                name = row["video_id"]
                shot = int(row["shot_id"])
                label = row.get("boundary_label")
                if not FILM_NAME.fullmatch(name) or not 0 <= shot < SHOT_ID_LIMIT:
                    raise ValueError("no film or shot can have this name")
                films.setdefault(name, {})[shot] = None if label is None else int(label)
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                raise ValueError(f"line {number} has no valid video_id and shot_id") from error
    return films


def index_keyframes(path: Path) -> KeyframeIndex:
    """List a film's folder or tar. A tar is never unpacked, so its names can lead nowhere."""
    if path.is_dir():
        keys = (_shot_and_position(file.name) for file in path.iterdir())
        return {key: key for key in keys if key}
    index = {}
    with _reading(path), tarfile.open(path, "r:") as tar:
        for member in tar:
            key = _shot_and_position(member.name.rpartition("/")[2])
            if key and member.isreg():
                index[key] = member.offset_data, member.size
    return index


def _shot_and_position(file_name: str) -> tuple[int, int] | None:
    match = KEYFRAME_NAME.fullmatch(file_name)
    return (int(match["shot"]), int(match["position"])) if match else None


def keyframes_of(path: Path, index: KeyframeIndex, shot_count: int) -> StoredKeyframes:
    present = [shot * KEYFRAMES_PER_SHOT + position for shot, position in index]
    numbers = _fill_gaps(path, present, shot_count, KEYFRAMES_PER_SHOT)
    rows = np.array([index[divmod(number, KEYFRAMES_PER_SHOT)] for number in numbers])
    kind = LooseKeyframes if path.is_dir() else PackedKeyframes
    return kind(path, rows.reshape(shot_count, KEYFRAMES_PER_SHOT, 2))


def index_features(folder: Path) -> dict[int, Path]:
    """Return the file of each shot."""
    matches = (FEATURE_NAME.fullmatch(file.name) for file in folder.iterdir())
    return {int(match["shot"]): folder / match.string for match in matches if match}


def read_lgss_features(
    folder: Path, modality: str, shot_count: int, width: int | None
) -> NDArray[np.floating]:
    """Read a file for each shot. A spectrogram becomes each frequency's mean and deviation."""
    paths = index_features(folder)
    rows = []
    for shot in _fill_gaps(folder, paths, shot_count, files_per_shot=1):
        with _reading(paths[shot]):
            values = np.load(paths[shot], allow_pickle=False).astype(np.float32).squeeze()
        if values.ndim == 2:
            values = np.hstack([values.mean(axis=1), values.std(axis=1)])
        rows.append(values)
    with _reading(folder):
        return checked_features(modality, np.stack(rows), shot_count, width)


def _fill_gaps(
    origin: Path, present: Collection[int], shot_count: int, files_per_shot: int
) -> list[int]:
    """For each numbered file that a film should have, return the nearest that is present."""
    wanted = np.arange(shot_count * files_per_shot)
    usable = np.intersect1d(wanted, list(present)).astype(int)
    missing = len(wanted) - len(usable)
    extra = len(present) - len(usable)
    allowed = max(MAX_MISSING_SHOTS * files_per_shot, MAX_MISSING_SHARE * len(wanted))
    mismatch = f"{origin}: lacks {missing} of its {len(wanted)} files, and has {extra} too many"
    if not len(usable) or max(missing, extra) > allowed:
        raise FormatError(f"{mismatch}. Download it again, from the release that the shots are of.")
    if missing or extra:
        log.warning(f"{mismatch}. The nearest file stands in for a missing one.")
    nearest = np.interp(wanted, usable, np.arange(len(usable))).round().astype(int)
    return usable[nearest].tolist()
