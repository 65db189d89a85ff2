"""A Segmentation as JSON: the format of results, of the cache and of a library's films."""

from dataclasses import asdict
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

from scenecol.errors import FormatError
from scenecol.support.files import check_format
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import Shot, SoundTrack, Transition, TransitionKind, VideoFormat

FORMAT = "scenecol.segmentation"
VERSION = 1
# FFmpeg decodes no more channels in a track.
MAX_CHANNELS = 512


def to_record(segmentation: Segmentation) -> dict[str, Any]:
    video, shots = segmentation.video, segmentation.shots
    record: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "source": str(segmentation.source),
        "duration": segmentation.duration,
        "video": {**asdict(video), "frame_rate": str(video.frame_rate)},
        "shots": [asdict(shot) for shot in shots],
    }
    if (sound := record["video"].pop("sound")) is not None:
        record["sound"] = list(sound)
    if segmentation.scores is not None:
        record |= {"scores": list(segmentation.scores), "threshold": segmentation.threshold}
    if segmentation.loudness is not None:
        record["loudness"] = list(segmentation.loudness)
    if segmentation.scenes:
        record["scenes"] = [asdict(scene) for scene in segmentation.scenes]
    if segmentation.is_tagged:
        for scene in record.get("scenes", []):
            members = shots[scene["first_shot"] : scene["last_shot"] + 1]
            scene["labels"] = list(dict.fromkeys(x for shot in members for x in shot.labels))
    else:
        for shot in record["shots"]:
            del shot["tags"], shot["labels"]
    return record | {"warnings": list(segmentation.warnings)}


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
    video = record.get("video", {})
    mean_rate = Fraction(shots[-1].end_frame / shots[-1].end).limit_denominator(1001)
    segmentation = Segmentation(
        source=Path(record["source"]),
        video=VideoFormat(
            Fraction(video.get("frame_rate", mean_rate)),
            int(video.get("width", 0)),
            int(video.get("height", 0)),
            video.get("timecode") and str(video["timecode"]),
            None if record.get("sound") is None else tuple(map(_sound_track, record["sound"])),
        ),
        shots=shots,
        scores=_per_cut(record, "scores", len(shots) - 1, 0, 1),
        threshold=float(record.get("threshold", 0.5)),
        loudness=_per_cut(record, "loudness", len(shots) - 1, -1000, 1000),
        warnings=tuple(map(str, record.get("warnings", ()))),
        is_tagged="tags" in record["shots"][0],
    )
    if segmentation.video.frame_rate <= 0:
        raise ValueError("the frame rate is not above 0")
    scenes = record.get("scenes")
    if not scenes:
        return segmentation
    firsts = [int(scene["first_shot"]) for scene in scenes]
    lasts = [int(scene["last_shot"]) for scene in scenes]
    if [*firsts, len(shots)] != [0, *(last + 1 for last in lasts)] or any(
        last < first for first, last in zip(firsts, lasts, strict=True)
    ):
        raise ValueError("the scenes do not cover each shot once, in order")
    segmentation = segmentation.with_scenes(lasts[:-1], [str(scene["title"]) for scene in scenes])
    for stated, scene in zip(scenes, segmentation.scenes, strict=True):
        if not abs(float(stated["start"]) - scene.start) < 0.001:
            raise ValueError(f"{scene.title!r} does not start where its first_shot does")
    return segmentation


def _sound_track(fields: dict[str, Any]) -> SoundTrack:
    track = SoundTrack(int(fields["channels"]), int(fields["sample_rate"]))
    if not (0 < track.channels <= MAX_CHANNELS and track.sample_rate > 0):
        raise ValueError(f"a sound track has {track.channels} channels at {track.sample_rate} Hz")
    return track


def _shot(fields: dict[str, Any]) -> Shot:
    transition = None
    if way_in := fields.get("transition"):
        if way_in["kind"] not in get_args(TransitionKind):
            raise ValueError(f"{way_in['kind']!r} is no kind of transition")
        transition = Transition(
            way_in["kind"], int(way_in["start_frame"]), int(way_in["end_frame"])
        )
    shot = Shot(
        float(fields["start"]),
        float(fields["end"]),
        int(fields["start_frame"]),
        int(fields["end_frame"]),
        transition,
        tuple(map(str, fields.get("tags", ()))),
        tuple(map(str, fields.get("labels", ()))),
    )
    if not (0 <= shot.start < shot.end < 1e9 and 0 <= shot.start_frame < shot.end_frame):
        raise ValueError(f"the shot at {shot.start} s does not end after it starts")
    return shot


def _per_cut(
    record: dict[str, Any], name: str, cuts: int, low: float, high: float
) -> tuple[float, ...] | None:
    if record.get(name) is None:
        return None
    values = tuple(map(float, record[name]))
    if len(values) != cuts or not all(low <= value <= high for value in values):
        raise ValueError(f"{name} must be {cuts} numbers from {low} to {high}, one for each cut")
    return values
