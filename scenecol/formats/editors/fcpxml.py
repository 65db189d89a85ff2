"""Final Cut Pro XML 1.9: a clip and a chapter marker for each chapter."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from scenecol.errors import FormatError
from scenecol.formats.editors import markers
from scenecol.formats.editors.markers import Source, Timeline, Window
from scenecol.formats.editors.sequence import USUAL_SOUND, Edit
from scenecol.formats.entries import Entry
from scenecol.formats.export import Export
from scenecol.formats.xmltext import to_text
from scenecol.support.text import one_line
from scenecol.timeline.clock import FrameClock

log = logging.getLogger("scenecol")

# The only rates that the DTD allows a sequence. A file may have any.
SEQUENCE_RATES = {32_000, 44_100, 48_000, 88_200, 96_000, 176_400, 192_000}
PICTURE_ITEMS = {"asset-clip", "video", "mc-clip", "title"}
WRAPPERS = {"clip", "sync-clip", "ref-clip", "audition", "spine"}
STORY_ITEMS = {*PICTURE_ITEMS, *WRAPPERS, "audio", "gap", "transition"}
# Final Cut plays a clip frame for frame, and so at another speed, if its rate is this near.
CONFORMED_RATIOS = 0.0005, 0.05


def render(export: Export) -> str:
    edit = Edit.of(export)
    video, origin, name = edit.clock.video, edit.clock.origin, edit.name

    def time(frames: int) -> str:
        return f"{frames * video.frame_rate.denominator}/{video.frame_rate.numerator}s"

    whole = {"duration": time(edit.length), "format": "r1"}
    counting = {"tcFormat": "DF" if edit.clock.drop_frame else "NDF"}
    size = {"width": str(video.width), "height": str(video.height)} if video.width else {}
    file_sound, sequence_sound = _sound_attributes(edit)
    root = Element("fcpxml", version="1.9")
    resources = SubElement(root, "resources")
    SubElement(resources, "format", size, id="r1", frameDuration=time(1))
    contents = whole | {"hasVideo": "1"} | file_sound
    asset = SubElement(resources, "asset", contents, id="r2", name=name, start=time(origin))
    SubElement(asset, "media-rep", kind="original-media", src=edit.url)
    event = SubElement(SubElement(root, "library"), "event", name=name)
    project = SubElement(event, "project", name=name)
    sequence = SubElement(project, "sequence", whole | counting | sequence_sound, tcStart="0s")
    spine = SubElement(sequence, "spine")
    role = {"audioRole": "dialogue"} if edit.sound else {}
    for piece in edit.pieces:
        start, title = time(origin + piece.start), one_line(piece.title)
        place = {"offset": time(piece.start), "start": start, "duration": time(piece.length)}
        clip = SubElement(spine, "asset-clip", place | counting | role, ref="r2", name=title)
        SubElement(clip, "chapter-marker", start=start, duration=time(1), value=title)
    return to_text(root, "<!DOCTYPE fcpxml>\n")


def _sound_attributes(edit: Edit) -> tuple[dict[str, str], dict[str, str]]:
    """Describe the sound of the file, and of the sequence. Final Cut mixes to stereo or 5.1."""
    if not edit.sound:
        return {}, {}
    rate = edit.sound[0].sample_rate
    file = {
        "hasAudio": "1",
        "audioSources": str(len(edit.sound)),
        "audioChannels": str(edit.channels),
        "audioRate": str(rate),
    }
    is_surround = any(track.channels > USUAL_SOUND.channels for track in edit.sound)
    sequence_rate = rate if rate in SEQUENCE_RATES else USUAL_SOUND.sample_rate
    layout = "surround" if is_surround else "stereo"
    return file, {"audioLayout": layout, "audioRate": f"{sequence_rate / 1000:g}k"}


def document(path: Path) -> Path:
    """The XML file in a `.fcpxmld` bundle, which is a folder, or else the path itself."""
    return path / "Info.fcpxml" if path.suffix.lower() == ".fcpxmld" and path.is_dir() else path


def read(root: Element, clock: FrameClock | None, prefer_cuts: bool) -> Iterator[Entry]:
    """Read the project or, in a file that has none, the clip that was exported from the browser."""
    resources = {item.get("id"): item for item in root.iterfind("resources/*")}
    inside_resources = set(root.iterfind("resources//sequence"))
    tops = [sequence for sequence in root.iter("sequence") if sequence not in inside_resources]
    if not tops:
        holders = [root, *root.iter("event")]
        tops = [item for holder in holders for item in holder if item.tag in STORY_ITEMS]
    timelines = [_Reader(resources).read(top) for top in tops]
    yield from markers.entries(markers.only_timeline(timelines), clock, prefer_cuts)


@dataclass
class _Reader:
    resources: dict[str | None, Element]
    timeline: Timeline = field(default_factory=Timeline)
    chapter_places: set[tuple[str, str]] = field(default_factory=set)
    frame_seconds: float = 0.0

    def read(self, top: Element) -> Timeline:
        if (picture := self.resources.get(top.get("format", ""))) is not None:
            self.frame_seconds = _seconds(picture, "frameduration")
        if top.tag == "sequence":
            # Offsets include the starting timecode, but some programs count them from 0.
            start = _seconds(top, "tcstart")
            start = min([start, *(_seconds(i, "offset", start) for i in top.iterfind("spine/*"))])
            self._add_storyline(top, Window(shift=-start), is_main=True, is_retimed=False)
        else:
            self._add(top, 0, Window(), is_main=True, is_retimed=False)
        self._keep_chapter_markers()
        return self.timeline

    def _keep_chapter_markers(self) -> None:
        """Beside chapter markers, plain markers are an editor's notes."""
        found = self.timeline.markers
        chapters = [m for m in found if (m.place, m.title) in self.chapter_places]
        notes = [m for m in found if (m.place, m.title) not in self.chapter_places]
        if chapters and notes:
            log.warning(
                f"The timeline has chapter markers, so the marker {notes[0].title!r} "
                f"({notes[0].place}) is left out, with any other that is no chapter marker."
            )
            self.timeline.markers = chapters

    def _add_storyline(
        self, sequence: Element, window: Window, is_main: bool, is_retimed: bool
    ) -> None:
        """An item that states no offset follows the one before it."""
        offset = _seconds(sequence, "tcstart")
        for item in sequence.iterfind("spine/*" if sequence.tag == "sequence" else "*"):
            offset = _seconds(item, "offset", offset)
            length = self._add(item, offset, window, is_main, is_retimed)
            offset += 0 if item.tag == "transition" else length

    def _add(
        self,
        item: Element,
        offset: float,
        outer: Window,
        is_main: bool,
        is_retimed: bool,
        title: str = "",
    ) -> float:
        """Add an item that lies at `offset` in its parent's time. Return its length."""
        if item.tag == "audition":  # the first of its clips is the chosen one
            return self._add(item[0], offset, outer, is_main, is_retimed)
        place, title = item.attrib["place"], title or item.get("name", "")
        resource = self.resources.get(item.get("ref", ""), Element("asset"))
        origin = _seconds(resource, "start")
        first = _seconds(item, "start", origin if item.tag == "asset-clip" else 0)
        length = _seconds(item, "duration", _seconds(resource, "duration", math.inf))
        window = outer.inner(offset, first, length)
        self.timeline.count_item(place, window)
        if item.tag == "spine":
            self._add_storyline(item, window, is_main, is_retimed)
            return length
        is_retimed = is_retimed or self._is_retimed(item)
        if is_main and item.tag in PICTURE_ITEMS:
            has_source = item.tag in ("asset-clip", "video") and resource.tag == "asset"
            stated_length = _seconds(resource, "duration") or None
            source = Source(item.get("ref", ""), -origin, stated_length)
            self.timeline.add_clip(
                place, title, window, source if has_source and not is_retimed else None
            )
        for child in item:
            if child.tag in ("marker", "chapter-marker"):
                self._add_marker(child, window, is_retimed)
            elif child.tag in STORY_ITEMS:
                # A connected clip has a lane, and may outlast the clip that it hangs on.
                is_connected = child.get("lane", "0") != "0"
                bounds = (
                    window._replace(start=outer.start, end=outer.end) if is_connected else window
                )
                is_content = is_main and item.tag in WRAPPERS and not is_connected
                self._add(child, _seconds(child, "offset"), bounds, is_content, is_retimed, title)
        if item.tag == "ref-clip" and (compound := resource.find("sequence")) is not None:
            self._add_storyline(compound, window, is_main, is_retimed)
        return length

    def _add_marker(self, marker: Element, window: Window, is_retimed: bool) -> None:
        place, title = marker.attrib["place"], marker.get("value") or marker.get("note", "")
        if "start" not in marker.attrib:
            raise FormatError(f"{place}: this marker has no start. Give it one.")
        if is_retimed:
            raise markers.retimed(place)
        if marker.tag == "chapter-marker":
            self.chapter_places.add((place, title))
        self.timeline.add_marker(place, title, _seconds(marker, "start"), window)

    def _is_retimed(self, item: Element) -> bool:
        conform = item.find("conform-rate")
        if conform is not None and conform.get("scaleenabled") != "0":
            ratio = float(conform.get("srcframerate", 0)) * self.frame_seconds
            least, most = CONFORMED_RATIOS
            if any(least < abs(ratio * multiple - 1) < most for multiple in (0.5, 1, 2)):
                return True
        return item.find("timemap") is not None


def _seconds(element: Element, name: str, default: float = 0.0) -> float:
    if (text := element.get(name)) is None:
        return default
    numerator, _, denominator = text.strip().lower().removesuffix("s").partition("/")
    try:
        return float(Fraction(int(numerator), int(denominator or 1)))
    except (ValueError, ArithmeticError) as error:
        raise FormatError(
            f"{element.attrib['place']}: {text[:40]!r} is not a time. Write it as 60s or 1/25s."
        ) from error
