"""What a film's encoding tells about its cuts, read from packet sizes and frame types alone."""

import numpy as np

from scenecol.media.film import Film

# The longest interval that an encoder allows between sync frames is taken from this quantile,
# if at least this share of the intervals has that length.
INTERVAL_QUANTILE = 0.9
MIN_REGULAR_SHARE = 0.3
# B-frames may move a regular sync frame by this many frames.
SLACK_FRAMES = 3
# With this share of sync frames, a film counts as all intra. Its steps in size are small, and the
# gain brings them to the scale of other surges.
ALL_INTRA_SHARE = 0.9
ALL_INTRA_GAIN = 8
NO_SURGE = -9  # Lower than any value that speaks for a cut.


def early_sync_frames(film: Film) -> np.ndarray:
    """The sync frames that come before the regular interval is over. Encoders put those at cuts."""
    sync_frames = film.sync_frames
    intervals = np.diff(sync_frames)
    if len(intervals) < 2:
        return sync_frames[:0]
    regular = np.quantile(intervals, INTERVAL_QUANTILE, method="higher")
    regular_share = np.mean(np.abs(intervals - regular) <= SLACK_FRAMES)
    limit = regular - SLACK_FRAMES if regular_share > MIN_REGULAR_SHARE else intervals.max()
    return sync_frames[1:][intervals < limit]


def size_surges(film: Film) -> np.ndarray:
    """(frames,): how much each packet's size looks like a new shot's. Over 1, it usually is one.

    The first anchor of a shot has little to be predicted from. So it is larger than the anchors
    beside it, and nearly as large as a sync frame. In an all-intra film, the size steps up or down.
    """
    anchors, sizes = film.anchors
    log_sizes = np.log(sizes)
    is_sync = np.isin(anchors, film.sync_frames)
    surges = np.full(film.frame_count, NO_SURGE, np.float32)
    if is_sync.mean() > ALL_INTRA_SHARE:
        steps = np.diff(log_sizes[1:])  # The first packet is swollen by headers.
        surges[anchors[2:]] = ALL_INTRA_GAIN * np.abs(steps)
    elif is_sync.any():
        predicted, own = anchors[~is_sync], log_sizes[~is_sync]
        of_sync_frames = np.interp(predicted, anchors[is_sync], log_sizes[is_sync])
        # The sum of three log ratios: to the anchor before, the one after, and a sync frame.
        surges[predicted[1:-1]] = 3 * own[1:-1] - own[:-2] - own[2:] - of_sync_frames[1:-1]
    return surges
