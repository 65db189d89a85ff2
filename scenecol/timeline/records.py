"""A Segmentation as JSON: the format of results, of the cache and of a library's films."""

from dataclasses import asdict
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

from scenecol.errors import FormatError
from scenecol.support.files import check_format
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import NTSC_DENOMINATOR
from scenecol.timeline.values import (
    Cues,
    Scene,
    Shot,
    SoundTrack,
    Transition,
    TransitionKind,
    VideoFormat,
)

FORMAT = "scenecol.segmentation"
VERSION = 1
# FFmpeg decodes no more channels in a track.
MAX_CHANNELS = 512
# No real film comes near these two limits.
MAX_SECONDS = 1e9
MAX_CUE = 1000
START_SLACK_SECONDS = 0.001


def to_record(segmentation: Segmentation) -> dict[str, Any]:
    video = asdict(segmentation.video) | {"frame_rate": str(segmentation.video.frame_rate)}
    sound_tracks = video.pop("sound")
    record: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "source": str(segmentation.source),
        "duration": segmentation.duration,
        "video": video,
        "shots": [_shot_record(shot, segmentation.is_tagged) for shot in segmentation.shots],
    }
    if sound_tracks is not None:
        record["sound"] = list(sound_tracks)
    if segmentation.scores is not None:
        record["scores"] = list(segmentation.scores)
        record["threshold"] = segmentation.threshold
    for name, cue in asdict(segmentation.cues).items():
        if cue is not None:
            record[name] = list(cue)
    if segmentation.scenes:
        record["scenes"] = [_scene_record(scene, segmentation) for scene in segmentation.scenes]
    record["warnings"] = list(segmentation.warnings)
    return record


def _shot_record(shot: Shot, is_tagged: bool) -> dict[str, Any]:
    record = asdict(shot)
    if not is_tagged:
        del record["tags"], record["labels"]
    return record


def _scene_record(scene: Scene, segmentation: Segmentation) -> dict[str, Any]:
    record = asdict(scene)
    if segmentation.is_tagged:
        shots = segmentation.shots[scene.first_shot : scene.last_shot + 1]
        labels = (label for shot in shots for label in shot.labels)
        record["labels"] = list(dict.fromkeys(labels))
    return record


def from_record(record: Any, origin: object) -> Segmentation:
    """Rebuild a Segmentation; `origin` names the file in errors."""
    check_format(record, FORMAT, VERSION, origin)
    try:
        return _segmentation(record)
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise FormatError(f"{origin}: {cause}. Mend the file, or write it again.") from error


def _segmentation(record: dict[str, Any]) -> Segmentation:
    shots = tuple(_shot(fields) for fields in record["shots"])
    if not shots:
        raise ValueError("it lists no shot")
    for number, (before, shot) in enumerate(pairwise(shots), 1):
        if (before.end, before.end_frame) != (shot.start, shot.start_frame):
            raise ValueError(f"shot {number} does not start where shot {number - 1} ends")
    cut_count = len(shots) - 1
    cues = {name: _per_cut(record, name, cut_count, -MAX_CUE, MAX_CUE) for name in asdict(Cues())}
    segmentation = Segmentation(
        source=Path(record["source"]),
        video=_video(record, shots[-1]),
        shots=shots,
        scores=_per_cut(record, "scores", cut_count, 0, 1),
        threshold=float(record.get("threshold", Segmentation.threshold)),
        cues=Cues(**cues),
        warnings=tuple(map(str, record.get("warnings", ()))),
        is_tagged="tags" in record["shots"][0],
    )
    return _with_scenes(segmentation, record["scenes"]) if record.get("scenes") else segmentation


def _with_scenes(segmentation: Segmentation, scenes: list[dict[str, Any]]) -> Segmentation:
    firsts = [int(scene["first_shot"]) for scene in scenes]
    lasts = [int(scene["last_shot"]) for scene in scenes]
    stops = [last + 1 for last in lasts]
    are_adjacent = [*firsts, len(segmentation.shots)] == [0, *stops]
    each_has_a_shot = all(first < stop for first, stop in zip(firsts, stops, strict=True))
    if not (are_adjacent and each_has_a_shot):
        raise ValueError("the scenes do not cover each shot once, in order")
    titles = [str(scene["title"]) for scene in scenes]
    segmentation = segmentation.with_scenes(lasts[:-1], titles)
    for stated, scene in zip(scenes, segmentation.scenes, strict=True):
        if not abs(float(stated["start"]) - scene.start) < START_SLACK_SECONDS:
            raise ValueError(f"{scene.title!r} does not start where its first_shot does")
    return segmentation


def _video(record: dict[str, Any], last_shot: Shot) -> VideoFormat:
    fields = record.get("video", {})
    mean_rate = Fraction(last_shot.end_frame / last_shot.end).limit_denominator(NTSC_DENOMINATOR)
    frame_rate = Fraction(fields.get("frame_rate", mean_rate))
    if frame_rate <= 0:
        raise ValueError("the frame rate is not above 0")
    timecode = fields.get("timecode")
    sound = record.get("sound")
    return VideoFormat(
        frame_rate,
        width=int(fields.get("width", 0)),
        height=int(fields.get("height", 0)),
        timecode=str(timecode) if timecode else None,
        sound=None if sound is None else tuple(map(_sound_track, sound)),
    )


def _sound_track(fields: dict[str, Any]) -> SoundTrack:
    track = SoundTrack(int(fields["channels"]), int(fields["sample_rate"]))
    if not (0 < track.channels <= MAX_CHANNELS and track.sample_rate > 0):
        raise ValueError(f"a sound track has {track.channels} channels at {track.sample_rate} Hz")
    return track


def _shot(fields: dict[str, Any]) -> Shot:
    shot = Shot(
        float(fields["start"]),
        float(fields["end"]),
        int(fields["start_frame"]),
        int(fields["end_frame"]),
        _transition(fields["transition"]) if fields.get("transition") else None,
        tuple(map(str, fields.get("tags", ()))),
        tuple(map(str, fields.get("labels", ()))),
    )
    if not (0 <= shot.start < shot.end < MAX_SECONDS and 0 <= shot.start_frame < shot.end_frame):
        raise ValueError(f"the shot at {shot.start} s does not end after it starts")
    return shot


def _transition(fields: dict[str, Any]) -> Transition:
    if fields["kind"] not in get_args(TransitionKind):
        raise ValueError(f"{fields['kind']!r} is no kind of transition")
    return Transition(fields["kind"], int(fields["start_frame"]), int(fields["end_frame"]))


def _per_cut(
    record: dict[str, Any], name: str, cuts: int, low: float, high: float
) -> tuple[float, ...] | None:
    if record.get(name) is None:
        return None
    values = tuple(map(float, record[name]))
    if len(values) != cuts or not all(low <= value <= high for value in values):
        raise ValueError(f"{name} must be {cuts} numbers from {low} to {high}, one for each cut")
    return values
