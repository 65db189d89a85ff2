"""Final Cut Pro 7 XML, which Premiere reads and writes: linked clips and a marker for each chapter.

OpenTimelineIO's adapter for this format writes no links, frame size or sound channels, so it is
used only to read this writer's output back in the tests.
"""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from scenecol.errors import FormatError
from scenecol.formats.editors import markers
from scenecol.formats.editors.markers import Source, Timeline, Window
from scenecol.formats.editors.sequence import Edit, Piece
from scenecol.formats.entries import Entry
from scenecol.formats.export import Export
from scenecol.formats.xmltext import to_text
from scenecol.support.text import one_line
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import format_timecode, nominal_rate

NTSC_SLOWDOWN = Fraction(1000, 1001)
# A rate such as 2997/100 stands for 30000/1001.
RATE_TOLERANCE = 1e-5
FILE_ID = "file-1"
# Stands for the end of a marker that has no length, and for a clip's edge inside a transition.
NO_FRAME = -1
# How far into a transition its cut lies.
CUT_SHARES = {"start": 0, "start-black": 0, "center": 0.5, "end": 1, "end-black": 1}


class _Track(NamedTuple):
    """The format has a track for each channel. `number` counts from 1 in each kind.

    Premiere joins two tracks into a stereo one by their `side`, which is 0 or 1.
    """

    kind: str
    number: int
    side: int | None = None
    group: int = 0


def render(export: Export) -> str:
    return to_text(_Writer(Edit.of(export)).document(), "<!DOCTYPE xmeml>\n")


class _Writer:
    def __init__(self, edit: Edit) -> None:
        self.edit, self.rate = edit, _nearest_rate(edit.clock.video.frame_rate)
        self.tracks = [_Track("video", 1)]
        for group, sound in enumerate(edit.sound, 1):
            for channel in range(sound.channels):
                side = channel if sound.channels == 2 else None
                self.tracks.append(_Track("audio", len(self.tracks), side, group))

    def document(self) -> Element:
        root = Element("xmeml", version="4")
        sequence = SubElement(root, "sequence", id="sequence-1", explodedTracks="true")
        _fill(sequence, name=self.edit.name, duration=self._frames(self.edit.length))
        self._add_rate(sequence)
        self._add_timecode(sequence)
        media = SubElement(sequence, "media")
        video = SubElement(media, "video")
        self._add_picture_format(SubElement(video, "format"))
        self._add_track(video, self.tracks[0])
        if self.edit.sound:
            audio = _add(media, "audio", numOutputChannels=2)
            rate = self.edit.sound[0].sample_rate
            _add(SubElement(audio, "format"), "samplecharacteristics", samplerate=rate)
            for track in self.tracks[1:]:
                self._add_track(audio, track)
        for piece in self.edit.pieces:
            marker = _add(sequence, "marker", name=one_line(piece.title), comment="")
            _fill(marker, **{"in": self._frames(piece.start), "out": NO_FRAME})
        return root

    def _frames(self, edit_frames: int) -> int:
        if math.isclose(self.rate, self.edit.clock.video.frame_rate, rel_tol=RATE_TOLERANCE):
            return edit_frames
        return round(edit_frames * self.rate / self.edit.clock.video.frame_rate)

    def _add_track(self, parent: Element, track: _Track) -> None:
        element = SubElement(parent, "track")
        if track.kind == "audio":
            element.attrib = {
                "currentExplodedTrackIndex": str(track.side or 0),
                "totalExplodedTrackCount": "1" if track.side is None else "2",
                "premiereTrackType": "Stereo",  # Premiere's standard track, which takes mono too
            }
        for piece in self.edit.pieces:
            self._add_clip(element, track, piece)
        _fill(element, enabled="TRUE", locked="FALSE")
        if track.side is not None:
            _fill(element, outputchannelindex=track.side + 1)

    def _add_clip(self, parent: Element, track: _Track, piece: Piece) -> None:
        clip = SubElement(parent, "clipitem", id=_clip_id(track, piece))
        _fill(clip, masterclipid="masterclip-1", name=one_line(piece.title), enabled="TRUE")
        _fill(clip, duration=self._frames(self.edit.length))
        self._add_rate(clip)
        start, end = self._frames(piece.start), self._frames(piece.end)
        _fill(clip, **{"start": start, "end": end, "in": start, "out": end})
        file = SubElement(clip, "file", id=FILE_ID)
        if track.kind == "video" and piece.number == 1:  # the others refer to it by its id
            self._describe(file)
        if track.kind == "audio":
            clip.set("premiereChannelType", "mono" if track.side is None else "stereo")
            _add(clip, "sourcetrack", mediatype="audio", trackindex=track.number)
        for other in self.tracks if self.edit.sound else []:
            link = _add(clip, "link", linkclipref=_clip_id(other, piece), mediatype=other.kind)
            _fill(link, trackindex=other.number, clipindex=piece.number)
            if other.side is not None:
                _fill(link, groupindex=other.group)

    def _describe(self, file: Element) -> None:
        _fill(file, name=one_line(self.edit.source.name), pathurl=path_url(self.edit.url))
        self._add_rate(file)
        _fill(file, duration=self._frames(self.edit.length))
        self._add_timecode(file)
        media = SubElement(file, "media")
        self._add_picture_format(SubElement(media, "video"))
        for sound in self.edit.sound:
            audio = SubElement(media, "audio")
            _add(audio, "samplecharacteristics", samplerate=sound.sample_rate)
            _fill(audio, channelcount=sound.channels)

    def _add_picture_format(self, parent: Element) -> None:
        picture, video = SubElement(parent, "samplecharacteristics"), self.edit.clock.video
        self._add_rate(picture)
        if video.width:
            _fill(picture, width=video.width, height=video.height)
        if parent.tag == "format":  # the editor finds the shape of the file's pixels itself
            _fill(picture, anamorphic="FALSE", pixelaspectratio="square")

    def _add_rate(self, parent: Element) -> None:
        is_ntsc = self.rate.denominator != 1
        _add(parent, "rate", timebase=math.ceil(self.rate), ntsc=str(is_ntsc).upper())

    def _add_timecode(self, parent: Element) -> None:
        timecode, drop_frame = SubElement(parent, "timecode"), self.edit.clock.drop_frame
        self._add_rate(timecode)
        frame = self._frames(self.edit.clock.origin)
        _fill(timecode, string=format_timecode(frame, self.rate, drop_frame), frame=frame)
        _fill(timecode, displayformat="DF" if drop_frame else "NDF")


def path_url(url: str) -> str:
    """Spell a file's URL as Premiere does: `file://localhost/C%3a/film.mp4`."""
    url = re.sub(r"^file:///([A-Za-z]):", r"file:///\1%3a", url)
    return re.sub("^file:///", "file://localhost/", url)


def _nearest_rate(rate: Fraction) -> Fraction:
    """The format has whole and NTSC rates alone. A higher one still tells all frames apart."""
    for known in (Fraction(nominal_rate(rate)), nominal_rate(rate) * NTSC_SLOWDOWN):
        if math.isclose(rate, known, rel_tol=RATE_TOLERANCE):
            return known
    return Fraction(math.ceil(rate))


def _clip_id(track: _Track, piece: Piece) -> str:
    return f"clipitem-{track.kind}-{track.number}-{piece.number}"


def _fill(element: Element, /, **children: object) -> None:
    for tag, text in children.items():
        SubElement(element, tag).text = str(text)


def _add(parent: Element, tag: str, /, **children: object) -> Element:
    element = SubElement(parent, tag)
    _fill(element, **children)
    return element


def read(root: Element, clock: FrameClock | None, prefer_cuts: bool) -> Iterator[Entry]:
    """Read the sequence or, in a file that has none, the master clip."""
    # An element is written in full once. Elsewhere it is an empty one with the same id.
    full = {(e.tag, e.get("id")): e for e in root.iter() if "id" in e.attrib and len(e)}
    nested = {sequence.get("id", "") for sequence in root.iterfind(".//clipitem/sequence")}
    holders = [root, *root.iter("children")]
    tops = [
        e for holder in holders for e in holder.iterfind("sequence") if e.get("id") not in nested
    ]
    timelines = []
    for top in tops or root.iter("clip"):
        reader = _Reader(full, Timeline())
        reader.add_sequence(top, Window(), is_main=True)
        timelines.append(reader.timeline)
    yield from markers.entries(markers.only_timeline(timelines), clock, prefer_cuts)


class _Reader(NamedTuple):
    full: dict[tuple[str, str | None], Element]
    timeline: Timeline

    def add_sequence(self, sequence: Element, window: Window, is_main: bool) -> None:
        """Add all markers, and the clips of the first picture track that has any."""
        rate = _rate(sequence)
        self._add_markers(sequence, rate, window)
        main_track = sequence.find("media/video/track[clipitem]")
        for track in sequence.iterfind("media/*/track"):
            items = [item for item in track if item.tag.endswith("item")]
            for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
                if item.tag != "transitionitem":
                    is_picture = is_main and track is main_track
                    self._add_clip(item, before, after, rate, window, is_picture)

    def _add_clip(
        self,
        clip: Element,
        before: Element | None,
        after: Element | None,
        rate: float,
        outer: Window,
        is_main: bool,
    ) -> None:
        place, own_rate = clip.attrib["place"], _rate(clip, rate)
        first = max(_number(clip, "in", 0), 0) / own_rate
        start = cut = _number(clip, "start", 0)
        end = _number(clip, "end", math.inf)
        # Inside a transition, a clip's first frame is where that starts, which is before the cut.
        if start == NO_FRAME:
            start, cut = (0, 0) if before is None else (_number(before, "start"), _cut(before))
        if end == NO_FRAME:
            end = math.inf if after is None else _cut(after)
        window = outer.inner(cut / rate, first + (cut - start) / rate, (end - cut) / rate)
        self.timeline.count_item(place, window)
        is_retimed = _is_retimed(clip)
        if is_retimed and (marker := clip.find("marker")) is not None:
            raise markers.retimed(marker.attrib["place"])
        self._add_markers(clip, own_rate, window)
        nested = self._child(clip, "sequence")
        if nested is not None and not is_retimed:
            self.add_sequence(nested, window, is_main)
        elif is_main and end < math.inf:
            file, source = self._child(clip, "file"), None
            if file is not None and not is_retimed:
                length = _number(file, "duration", 0) / _rate(file, own_rate)
                source = Source(file.get("id") or file.findtext("name", ""), 0, length or None)
            self.timeline.add_clip(place, clip.findtext("name", ""), window, source)

    def _add_markers(self, parent: Element, rate: float, window: Window) -> None:
        for marker in parent.iterfind("marker"):
            title = marker.findtext("name", "").strip() or marker.findtext("comment", "")
            time = _number(marker, "in") / rate
            self.timeline.add_marker(marker.attrib["place"], title, time, window)

    def _child(self, parent: Element, tag: str) -> Element | None:
        child = parent.find(tag)
        return None if child is None else self.full.get((tag, child.get("id")), child)


def _cut(transition: Element) -> float:
    start, end = _number(transition, "start"), _number(transition, "end")
    share = CUT_SHARES[transition.findtext("alignment", "center")]
    return start + math.floor(share * (end - start))


def _is_retimed(clip: Element) -> bool:
    parameters = clip.iterfind("filter/effect[effectid='timeremap']/parameter")
    values = {p.findtext("parameterid"): p.findtext("value", "") for p in parameters}
    is_varied = values.get("reverse", "").upper() == "TRUE" or values.get("variablespeed") == "1"
    return is_varied or float(values.get("speed", 100)) != 100


def _rate(element: Element, inherited: float | None = None) -> float:
    rate = element.find("rate[timebase]")
    if rate is None:
        if inherited is None:
            raise FormatError(f"{element.attrib['place']}: <{element.tag}> has no rate. Add one.")
        return inherited
    is_ntsc = rate.findtext("ntsc", "").strip().upper() == "TRUE"
    return _number(rate, "timebase") * float(NTSC_SLOWDOWN if is_ntsc else 1)


def _number(element: Element, tag: str, default: float | None = None) -> float:
    text = element.findtext(tag, "").strip()
    if not text and default is not None:
        return default
    if not re.fullmatch(r"-?\d{1,12}(\.\d{1,12})?", text):
        raise FormatError(
            f"{element.attrib['place']}: <{tag}> is {text[:40]!r}. Give a number of frames."
        )
    return float(text)
