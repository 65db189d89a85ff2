"""What a film's encoder gave away about its cuts, read from packet sizes and frame types."""

import numpy as np

from scenecol.media.film import Film

# B-frames may move a keyframe that is due by this many frames.
SLACK_FRAMES = 3
ALL_INTRA_GAIN = 8


def early_keyframes(film: Film) -> np.ndarray:
    """The keyframes that came before they were due. Encoders put those at changes of scene."""
    keys = film.sync_frames
    gaps = np.diff(keys)
    if len(gaps) < 2:
        return keys[:0]
    usual = np.quantile(gaps, 0.9, method="higher")
    is_regular = np.mean(np.abs(gaps - usual) <= SLACK_FRAMES) > 0.3
    return keys[1:][gaps < (usual - SLACK_FRAMES if is_regular else gaps.max())]


def surges(film: Film) -> np.ndarray:
    """(frames,) how much each anchor looks like the first of a shot: over 1 it usually is one.

    That anchor has little to be predicted from, so it is larger than the two beside it and nearly
    as large as a keyframe. In a film of keyframes alone, the size steps up or down.
    """
    frames, sizes = film.anchors
    logs, is_key = np.log(sizes), np.isin(frames, film.sync_frames)
    result = np.full(film.frame_count, -9, np.float32)
    if is_key.mean() > 0.9:
        result[frames[2:]] = ALL_INTRA_GAIN * np.abs(np.diff(logs[1:]))  # The first has headers.
    elif is_key.any():
        intra = np.interp(frames, frames[is_key], logs[is_key])[~is_key]
        frames, logs = frames[~is_key], logs[~is_key]
        result[frames[1:-1]] = 3 * logs[1:-1] - logs[:-2] - logs[2:] - intra[1:-1]
    return result
