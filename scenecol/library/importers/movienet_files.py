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
from scenecol.library.importers.features import checked_features, timeline_of
from scenecol.library.keyframes import LooseKeyframes, PackedKeyframes
from scenecol.support import text
from scenecol.timeline.material import KEYFRAMES_PER_SHOT
from scenecol.timeline.segmentation import Segmentation

FRAME_RATE = 24  # MovieNet stores none. The papers' metrics assume this one.
FILM_NAME = re.compile(r"[\w-]{1,64}")
KEYFRAME_NAME = re.compile(r"shot_(\d{4,5})_img_([012])\.jpg")
FEATURE_NAME = re.compile(r"shot_(\d{4,5})\.npy")
MAX_LIST_BYTES = 16 * 2**20
# A few lost files are made up for by their neighbours. More mean an unfinished download.
MAX_MISSING_SHARE = 0.02
log = logging.getLogger("scenecol")

# For each shot and position of a film: the JPEG's offset and size in a tar, or the same pair.
KeyframeIndex = dict[tuple[int, int], tuple[int, int]]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError, EOFError, MemoryError, tarfile.TarError) as error:
        raise FormatError(f"{path}: {error}. Download it again.") from error


def _pairs(path: Path) -> list[tuple[int, int]]:
    pairs = []
    for number, line in enumerate(text.read_text(path, MAX_LIST_BYTES).splitlines(), 1):
        if row := re.match(r"\s*(\d{1,9})\s+(-?\d{1,9})(\s|$)", line):
            pairs.append((int(row[1]), int(row[2])))
        elif line.strip():
            raise ValueError(f"line {number} does not start with two whole numbers")
    return pairs


def read_shots(path: Path) -> Segmentation:
    with reading(path):
        return timeline_of(path, np.array(_pairs(path)), FRAME_RATE)


def read_labels(path: Path) -> dict[int, int]:
    with reading(path):
        pairs = _pairs(path)
        if len(dict(pairs)) < len(pairs):
            raise ValueError("it labels a shot twice")
        return dict(pairs)


def boundaries_of(labels: dict[int, int], shot_count: int, origin: Path) -> NDArray[np.bool_]:
    """N shots have N-1 labels, but one film has N and one N-2. As in BaSSL, -1 is a boundary."""
    with reading(origin):
        if sorted(labels) != list(range(len(labels))) or abs(len(labels) + 1 - shot_count) > 1:
            raise ValueError(f"its {len(labels)} labels do not fit a film of {shot_count} shots")
        if not set(labels.values()) <= {-1, 0, 1}:
            raise ValueError("a label is not 0, 1 or -1")
    return np.array([labels.get(cut, 0) != 0 for cut in range(shot_count - 1)], bool)


def read_annotations(path: Path) -> dict[str, dict[int, int | None]]:
    """Read BaSSL's row for each shot: by film and shot, the label if there is one."""
    films: dict[str, dict[int, int | None]] = {}
    with reading(path), path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    row = json.loads(line)
                    name, shot, label = row["video_id"], row["shot_id"], row.get("boundary_label")
                    if not (FILM_NAME.fullmatch(name) and 0 <= int(shot) < 10**5):
                        raise ValueError
                    films.setdefault(name, {})[int(shot)] = None if label is None else int(label)
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                raise ValueError(f"line {number} has no valid video_id and shot_id") from error
    return films


def index_keyframes(path: Path) -> KeyframeIndex:
    """List a film's folder or tar. A tar is never unpacked, so its names can lead nowhere."""
    if path.is_dir():
        names = (KEYFRAME_NAME.fullmatch(file.name) for file in path.iterdir())
        return {key: key for key in ((int(name[1]), int(name[2])) for name in names if name)}
    with reading(path), tarfile.open(path, "r:") as tar:
        return {
            (int(name[1]), int(name[2])): (member.offset_data, member.size)
            for member in tar
            if (name := KEYFRAME_NAME.fullmatch(member.name.rpartition("/")[2])) and member.isreg()
        }


def keyframes_of(
    path: Path, index: KeyframeIndex, shot_count: int
) -> PackedKeyframes | LooseKeyframes:
    present = [shot * KEYFRAMES_PER_SHOT + position for shot, position in index]
    slots = _stand_ins(path, present, shot_count, KEYFRAMES_PER_SHOT)
    rows = np.array([index[divmod(slot, KEYFRAMES_PER_SHOT)] for slot in slots])
    kind = LooseKeyframes if path.is_dir() else PackedKeyframes
    return kind(path, rows.reshape(shot_count, KEYFRAMES_PER_SHOT, 2))


def index_features(folder: Path) -> dict[int, Path]:
    return {
        int(m[1]): file for file in folder.iterdir() if (m := FEATURE_NAME.fullmatch(file.name))
    }


def read_lgss_features(
    folder: Path, modality: str, shot_count: int, width: int | None
) -> NDArray[np.floating]:
    """Read a file for each shot. A spectrogram becomes each frequency's mean and deviation."""
    paths, rows = index_features(folder), []
    for shot in _stand_ins(folder, paths, shot_count, 1):
        with reading(paths[shot]):
            values = np.load(paths[shot], allow_pickle=False).astype(np.float32).squeeze()
        rows.append(np.hstack([values.mean(1), values.std(1)]) if values.ndim == 2 else values)
    with reading(folder):
        return checked_features(modality, np.stack(rows), shot_count, width)


def _stand_ins(origin: Path, present: Collection[int], shot_count: int, per_shot: int) -> list[int]:
    """For each file that a film should have: itself, or else the nearest one that is present."""
    wanted = np.arange(shot_count * per_shot)
    have = np.intersect1d(wanted, list(present)).astype(int)
    missing, extra = len(wanted) - len(have), len(present) - len(have)
    allowed = max(2 * per_shot, MAX_MISSING_SHARE * len(wanted))
    mismatch = f"{origin}: lacks {missing} of its {len(wanted)} files, and has {extra} too many"
    if not len(have) or max(missing, extra) > allowed:
        raise FormatError(f"{mismatch}. Download it again, from the release that the shots are of.")
    if missing or extra:
        log.warning(f"{mismatch}. The nearest file stands in for a missing one.")
    return have[np.interp(wanted, have, np.arange(len(have))).round().astype(int)].tolist()
