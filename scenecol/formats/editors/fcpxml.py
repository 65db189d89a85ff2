"""Final Cut Pro XML 1.9: a clip and a chapter marker for each scene.

An item's `offset` is where it starts in its parent's time, and its `start` is that same moment in
its own time. A `spine` is a storyline: a row of items that play one after another.
"""

import logging
import math
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from scenecol.errors import FormatError
from scenecol.formats.editors.contents import Contents, MediaReference, Placement, only_timeline
from scenecol.formats.editors.sequence import STEREO, SceneSequence
from scenecol.formats.export import Export
from scenecol.formats.xmltext import place_of, to_text
from scenecol.support.text import one_line

log = logging.getLogger("scenecol")

FORMAT_ID, ASSET_ID = "r1", "r2"
# The only sample rates that the DTD allows a sequence. A file may have any.
SEQUENCE_SAMPLE_RATES = {32_000, 44_100, 48_000, 88_200, 96_000, 176_400, 192_000}
FILE_ITEMS = {"asset-clip", "video"}
PICTURE_ITEMS = {*FILE_ITEMS, "mc-clip", "title"}
CONTAINER_ITEMS = {"clip", "sync-clip", "ref-clip", "audition", "spine"}
STORY_ITEMS = {*PICTURE_ITEMS, *CONTAINER_ITEMS, "audio", "gap", "transition"}
# Final Cut changes a clip's speed to fit the sequence if their rates are close but not equal, as
# 24 and 25 are. Half and twice the rate count too. "Close" is a relative difference in this range.
LEAST_CONFORMED_DIFFERENCE = 0.0005
MOST_CONFORMED_DIFFERENCE = 0.05


def render(export: Export) -> str:
    sequence = SceneSequence.of(export)
    clock, name = sequence.clock, sequence.name

    def time(frames: int) -> str:
        return f"{frames * clock.rate.denominator}/{clock.rate.numerator}s"

    video = export.segmentation.video
    size = {"width": str(video.width), "height": str(video.height)} if video.width else {}
    whole_film = {"duration": time(clock.frame_count), "format": FORMAT_ID}
    timecode_mode = {"tcFormat": "DF" if clock.drop_frame else "NDF"}
    root = Element("fcpxml", version="1.9")

    resources = SubElement(root, "resources")
    SubElement(resources, "format", size, id=FORMAT_ID, frameDuration=time(1))
    file = whole_film | {"hasVideo": "1"} | _file_sound(sequence)
    asset = SubElement(resources, "asset", file, id=ASSET_ID, name=name, start=time(clock.origin))
    SubElement(asset, "media-rep", kind="original-media", src=sequence.url)

    library = SubElement(root, "library")
    event = SubElement(library, "event", name=name)
    project = SubElement(event, "project", name=name)
    settings = whole_film | timecode_mode | _sequence_sound(sequence)
    timeline = SubElement(project, "sequence", settings, tcStart="0s")
    spine = SubElement(timeline, "spine")
    role = {"audioRole": "dialogue"} if sequence.sound else {}
    for clip in sequence.clips:
        title = one_line(clip.title)
        start = time(clock.origin + clip.start_frame)
        item = SubElement(spine, "asset-clip", offset=time(clip.start_frame), start=start)
        item.attrib.update(duration=time(clip.frame_count), **timecode_mode, **role)
        item.attrib.update(ref=ASSET_ID, name=title)
        SubElement(item, "chapter-marker", start=start, duration=time(1), value=title)
    return to_text(root, "<!DOCTYPE fcpxml>\n")


def _file_sound(sequence: SceneSequence) -> dict[str, str]:
    if not sequence.sound:
        return {}
    return {
        "hasAudio": "1",
        "audioSources": str(len(sequence.sound)),
        "audioChannels": str(sequence.channels),
        "audioRate": str(sequence.sound[0].sample_rate),
    }


def _sequence_sound(sequence: SceneSequence) -> dict[str, str]:
    """Final Cut mixes to stereo or 5.1."""
    if not sequence.sound:
        return {}
    is_surround = any(track.channels > STEREO.channels for track in sequence.sound)
    rate = sequence.sound[0].sample_rate
    if rate not in SEQUENCE_SAMPLE_RATES:
        rate = STEREO.sample_rate
    return {
        "audioLayout": "surround" if is_surround else "stereo",
        "audioRate": f"{rate / 1000:g}k",
    }


def xml_path(path: Path) -> Path:
    """The XML file in a `.fcpxmld` bundle, which is a folder, or else the path itself."""
    return path / "Info.fcpxml" if path.suffix.lower() == ".fcpxmld" and path.is_dir() else path


def read(root: Element) -> Contents:
    """Read the project or, in a file that has none, the clip that was exported from the browser."""
    resources = {resource.get("id"): resource for resource in root.iterfind("resources/*")}
    compound_clips = set(root.iterfind("resources//sequence"))
    timelines = [sequence for sequence in root.iter("sequence") if sequence not in compound_clips]
    if not timelines:
        for parent in root, *root.iter("event"):
            timelines += [item for item in parent if item.tag in STORY_ITEMS]
    return only_timeline([_Reader(resources).read(timeline) for timeline in timelines])


@dataclass
class _Reader:
    """Collects the contents of one timeline. `resources` are the file's, by their ids."""

    resources: dict[str | None, Element]
    contents: Contents = field(default_factory=Contents)
    frame_seconds: float = 0.0

    def read(self, timeline: Element) -> Contents:
        self.frame_seconds = _seconds(self._resource(timeline, "format"), "frameduration")
        if timeline.tag == "sequence":
            # Offsets include the starting timecode, but some programs count them from 0.
            start = _seconds(timeline, "tcstart")
            offsets = [_seconds(item, "offset", start) for item in timeline.iterfind("spine/*")]
            self._add_storyline(timeline, Placement(shift=-min([start, *offsets])))
        else:
            self._add_item(timeline, 0, Placement())
        self._prefer_chapter_markers()
        return self.contents

    def _add_storyline(self, storyline: Element, placement: Placement) -> None:
        """Add the items of a sequence or a spine. One that states no offset follows the last."""
        offset = _seconds(storyline, "tcstart")
        for item in storyline.iterfind("spine/*" if storyline.tag == "sequence" else "*"):
            offset = _seconds(item, "offset", offset)
            length = self._add_item(item, offset, placement)
            if item.tag != "transition":  # that overlaps its neighbours
                offset += length

    def _add_item(self, item: Element, offset: float, parent: Placement, title: str = "") -> float:
        """Add an item and all that is in it, and return its length. An outer `title` wins."""
        if item.tag == "audition":  # the first of its clips is the chosen one
            return self._add_item(item[0], offset, parent)
        title = title or item.get("name", "")
        resource = self._resource(item, "ref")
        file_start = _seconds(resource, "start")
        in_point = _seconds(item, "start", file_start if item.tag == "asset-clip" else 0)
        length = _seconds(item, "duration", _seconds(resource, "duration", math.inf))
        placement = parent.child(offset, in_point, length, is_retimed=self._is_retimed(item))
        self.contents.add_item(place_of(item), placement)

        if item.tag in PICTURE_ITEMS:
            media = None
            if item.tag in FILE_ITEMS and resource.tag == "asset":
                file_length = _seconds(resource, "duration") or None
                media = MediaReference(item.get("ref", ""), -file_start, file_length)
            self.contents.add_clip(place_of(item), title, placement, media)
        if item.tag == "spine":
            self._add_storyline(item, placement)
        else:
            self._add_children(item, placement, parent, title)
        compound_clip = resource.find("sequence")
        if item.tag == "ref-clip" and compound_clip is not None:
            self._add_storyline(compound_clip, placement)
        return length

    def _add_children(
        self, item: Element, placement: Placement, parent: Placement, title: str
    ) -> None:
        """A child in a lane of its own is connected to the item, and may outlast it."""
        inside = placement._replace(is_main=placement.is_main and item.tag in CONTAINER_ITEMS)
        connected = placement._replace(start=parent.start, end=parent.end, is_main=False)
        for child in item:
            if child.tag in ("marker", "chapter-marker"):
                self._add_marker(child, placement)
            elif child.tag in STORY_ITEMS:
                bounds = inside if child.get("lane", "0") == "0" else connected
                self._add_item(child, _seconds(child, "offset"), bounds, title)

    def _add_marker(self, marker: Element, parent: Placement) -> None:
        if "start" not in marker.attrib:
            raise FormatError(f"{place_of(marker)}: this marker has no start. Give it one.")
        title = marker.get("value") or marker.get("note", "")
        time = _seconds(marker, "start")
        is_chapter = marker.tag == "chapter-marker"
        self.contents.add_marker(place_of(marker), title, time, parent, is_chapter)

    def _prefer_chapter_markers(self) -> None:
        """Beside chapter markers, plain markers are an editor's notes."""
        chapters = [marker for marker in self.contents.markers if marker.is_chapter]
        notes = [marker for marker in self.contents.markers if not marker.is_chapter]
        if chapters and notes:
            log.warning(
                f"The timeline has chapter markers, so the marker {notes[0].title!r} "
                f"({notes[0].place}) is left out, with any other that is no chapter marker."
            )
            self.contents.markers = chapters

    def _resource(self, item: Element, attribute: str) -> Element:
        """The resource that an attribute refers to, or else one that states nothing."""
        return self.resources.get(item.get(attribute, ""), Element("asset"))

    def _is_retimed(self, item: Element) -> bool:
        conform = item.find("conform-rate")
        if conform is not None and conform.get("scaleenabled") != "0":
            rate_ratio = float(conform.get("srcframerate", 0)) * self.frame_seconds
            difference = min(abs(rate_ratio * multiple - 1) for multiple in (0.5, 1, 2))
            if LEAST_CONFORMED_DIFFERENCE < difference < MOST_CONFORMED_DIFFERENCE:
                return True
        return item.find("timemap") is not None


def _seconds(element: Element, attribute: str, default: float = 0.0) -> float:
    text = element.get(attribute)
    if text is None:
        return default
    numerator, _, denominator = text.strip().lower().removesuffix("s").partition("/")
    try:
        return int(numerator) / int(denominator or 1)
    except (ValueError, ArithmeticError) as error:
        raise FormatError(
            f"{place_of(element)}: {text[:40]!r} is not a time. Write it as 60s or 1/25s."
        ) from error
