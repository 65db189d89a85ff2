"""Final Cut Pro 7 XML, which Premiere reads and writes: linked clips and a marker for each scene.

OpenTimelineIO's adapter for this format writes no links, frame size or sound channels, so it is
used only to read this writer's output back in the tests.
"""

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from scenecol.errors import FormatError
from scenecol.formats.editors.contents import Contents, MediaReference, Placement, only_timeline
from scenecol.formats.editors.sequence import STEREO, SceneClip, SceneSequence
from scenecol.formats.export import Export
from scenecol.formats.xmltext import add_element, add_texts, place_of, to_text
from scenecol.support.text import one_line
from scenecol.timeline.timecode import NTSC_SLOWDOWN, format_timecode, nominal_rate

# A rate such as 2997/100 stands for 30000/1001.
RATE_TOLERANCE = 1e-5
# Stands for the end of a marker that has no length, and for a clip's edge inside a transition.
NO_FRAME = -1
# How far into a transition its cut lies, by the transition's alignment.
CUT_SHARES = {"start": 0, "start-black": 0, "center": 0.5, "end": 1, "end-black": 1}

_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,12})?")


class _Track(NamedTuple):
    """The picture, or one channel of sound. `number` counts from 1 in each kind.

    Premiere joins the two tracks of a `stereo_pair` by their `side`, which is 0 or 1.
    """

    kind: str
    number: int
    stereo_pair: int | None = None
    side: int = 0


def render(export: Export) -> str:
    return to_text(_Writer(SceneSequence.of(export)).document(), "<!DOCTYPE xmeml>\n")


class _Writer:
    def __init__(self, sequence: SceneSequence) -> None:
        self.sequence = sequence
        self.clock = sequence.clock
        self.rate = _nearest_rate(self.clock.rate)
        self.duration = self._frames(self.clock.frame_count)
        self.tracks = [_Track("video", 1)]
        for sound_number, sound in enumerate(sequence.sound, 1):
            for channel in range(sound.channels):
                track = _Track("audio", len(self.tracks))
                if sound.channels == STEREO.channels:
                    track = track._replace(stereo_pair=sound_number, side=channel)
                self.tracks.append(track)

    def document(self) -> Element:
        root = Element("xmeml", version="4")
        sequence = SubElement(root, "sequence", id="sequence-1", explodedTracks="true")
        add_texts(sequence, name=self.sequence.name, duration=self.duration)
        self._add_rate(sequence)
        self._add_timecode(sequence)
        media = SubElement(sequence, "media")
        picture_track, *sound_tracks = self.tracks

        video = SubElement(media, "video")
        picture = self._add_picture_format(SubElement(video, "format"))
        add_texts(picture, anamorphic="FALSE", pixelaspectratio="square")
        self._add_track(video, picture_track)
        if sound_tracks:
            audio = add_element(media, "audio", numOutputChannels=STEREO.channels)
            rate = self.sequence.sound[0].sample_rate
            add_element(SubElement(audio, "format"), "samplecharacteristics", samplerate=rate)
            for track in sound_tracks:
                self._add_track(audio, track)
        for clip in self.sequence.clips:
            marker = add_element(sequence, "marker", name=one_line(clip.title), comment="")
            add_texts(marker, **{"in": self._frames(clip.start_frame), "out": NO_FRAME})
        return root

    def _frames(self, editor_frames: int) -> int:
        """Count frames at the rate that the file states."""
        if math.isclose(self.rate, self.clock.rate, rel_tol=RATE_TOLERANCE):
            return editor_frames
        return round(editor_frames * self.rate / self.clock.rate)

    def _add_track(self, parent: Element, track: _Track) -> None:
        element = SubElement(parent, "track")
        if track.kind == "audio":
            element.attrib = {
                "currentExplodedTrackIndex": str(track.side),
                "totalExplodedTrackCount": "2" if track.stereo_pair else "1",
                "premiereTrackType": "Stereo",  # Premiere's standard track, which takes mono too
            }
        for clip in self.sequence.clips:
            self._add_clip(element, track, clip)
        add_texts(element, enabled="TRUE", locked="FALSE")
        if track.stereo_pair:
            add_texts(element, outputchannelindex=track.side + 1)

    def _add_clip(self, parent: Element, track: _Track, clip: SceneClip) -> None:
        item = SubElement(parent, "clipitem", id=_clip_id(track, clip))
        add_texts(item, masterclipid="masterclip-1", name=one_line(clip.title))
        add_texts(item, enabled="TRUE", duration=self.duration)
        self._add_rate(item)
        start, end = self._frames(clip.start_frame), self._frames(clip.end_frame)
        add_texts(item, **{"start": start, "end": end, "in": start, "out": end})
        file = SubElement(item, "file", id="file-1")
        if track.kind == "video" and clip.number == 1:  # the others refer to it by its id
            self._describe_file(file)
        if track.kind == "audio":
            item.set("premiereChannelType", "stereo" if track.stereo_pair else "mono")
            add_element(item, "sourcetrack", mediatype="audio", trackindex=track.number)
        if self.sequence.sound:
            self._add_links(item, clip)

    def _add_links(self, item: Element, clip: SceneClip) -> None:
        """Each of a scene's items lists them all, so that they are moved together."""
        for track in self.tracks:
            link = add_element(item, "link", linkclipref=_clip_id(track, clip))
            add_texts(link, mediatype=track.kind, trackindex=track.number, clipindex=clip.number)
            if track.stereo_pair:
                add_texts(link, groupindex=track.stereo_pair)

    def _describe_file(self, file: Element) -> None:
        add_texts(file, name=one_line(self.sequence.film.name), pathurl=path_url(self.sequence.url))
        self._add_rate(file)
        add_texts(file, duration=self.duration)
        self._add_timecode(file)
        media = SubElement(file, "media")
        self._add_picture_format(SubElement(media, "video"))  # the editor finds the pixels' shape
        for sound in self.sequence.sound:
            audio = SubElement(media, "audio")
            add_element(audio, "samplecharacteristics", samplerate=sound.sample_rate)
            add_texts(audio, channelcount=sound.channels)

    def _add_picture_format(self, parent: Element) -> Element:
        picture = SubElement(parent, "samplecharacteristics")
        self._add_rate(picture)
        video = self.clock.film.video
        if video.width:
            add_texts(picture, width=video.width, height=video.height)
        return picture

    def _add_rate(self, parent: Element) -> None:
        is_ntsc = self.rate.denominator != 1
        add_element(parent, "rate", timebase=math.ceil(self.rate), ntsc=str(is_ntsc).upper())

    def _add_timecode(self, parent: Element) -> None:
        timecode = SubElement(parent, "timecode")
        self._add_rate(timecode)
        frame = self._frames(self.clock.origin)
        text = format_timecode(frame, self.rate, self.clock.drop_frame)
        mode = "DF" if self.clock.drop_frame else "NDF"
        add_texts(timecode, string=text, frame=frame, displayformat=mode)


def path_url(url: str) -> str:
    """Spell a file's URL as Premiere does: `file://localhost/C%3a/film.mp4`."""
    url = re.sub(r"^file:///([A-Za-z]):", r"file:///\1%3a", url)
    return re.sub("^file:///", "file://localhost/", url)


def _nearest_rate(rate: Fraction) -> Fraction:
    """The format has only whole and NTSC rates. Any other is rounded up, to keep frames apart."""
    whole = Fraction(nominal_rate(rate))
    for known in whole, whole * NTSC_SLOWDOWN:
        if math.isclose(rate, known, rel_tol=RATE_TOLERANCE):
            return known
    return Fraction(math.ceil(rate))


def _clip_id(track: _Track, clip: SceneClip) -> str:
    return f"clipitem-{track.kind}-{track.number}-{clip.number}"


def read(root: Element) -> Contents:
    """Read the sequence or, in a file that has none, the master clip."""
    definitions = {
        (element.tag, element.get("id")): element
        for element in root.iter()
        if "id" in element.attrib and len(element) > 0
    }
    nested_ids = {sequence.get("id", "") for sequence in root.iterfind(".//clipitem/sequence")}
    sequences = [*root.iterfind("sequence"), *root.iterfind(".//children/sequence")]
    outermost = [sequence for sequence in sequences if sequence.get("id") not in nested_ids]
    timelines = []
    for sequence in outermost or root.iter("clip"):
        reader = _Reader(definitions)
        reader.add_sequence(sequence, Placement())
        timelines.append(reader.contents)
    return only_timeline(timelines)


@dataclass
class _Reader:
    """Collects the contents of one timeline.

    A file or a sequence is written in full once, and elsewhere as an empty element with the same
    id. `definitions` holds the full ones, by tag and id.
    """

    definitions: dict[tuple[str, str | None], Element]
    contents: Contents = field(default_factory=Contents)

    def add_sequence(self, sequence: Element, placement: Placement) -> None:
        """The main track is the first picture track that has a clip."""
        rate = _rate(sequence)
        self._add_markers(sequence, rate, placement)
        main_track = sequence.find("media/video/track[clipitem]")
        for track in sequence.iterfind("media/*/track"):
            is_main = placement.is_main and track is main_track
            self._add_track(track, rate, placement._replace(is_main=is_main))

    def _add_track(self, track: Element, rate: float, placement: Placement) -> None:
        items = [item for item in track if item.tag.endswith("item")]
        for index, item in enumerate(items):
            if item.tag == "transitionitem":
                continue
            own_rate = _rate(item, rate)
            start, cut, end = _frames_on_track(items, index)
            in_point = max(_number(item, "in", 0), 0) / own_rate + (cut - start) / rate
            length = (end - cut) / rate
            is_retimed = _is_retimed(item)
            item_placement = placement.child(cut / rate, in_point, length, is_retimed=is_retimed)
            self._add_clip(item, own_rate, item_placement, has_end=end < math.inf)

    def _add_clip(self, clip: Element, rate: float, placement: Placement, has_end: bool) -> None:
        self.contents.add_item(place_of(clip), placement)
        self._add_markers(clip, rate, placement)
        nested = self._definition(clip, "sequence")
        if nested is not None:
            # At another speed, the cuts inside it are not certain, so it counts as one clip.
            is_main = placement.is_main and not placement.is_retimed
            self.add_sequence(nested, placement._replace(is_main=is_main))
        if placement.is_main and has_end and (nested is None or placement.is_retimed):
            media = self._media_reference(clip, rate)
            self.contents.add_clip(place_of(clip), clip.findtext("name", ""), placement, media)

    def _add_markers(self, parent: Element, rate: float, placement: Placement) -> None:
        for marker in parent.iterfind("marker"):
            title = marker.findtext("name", "").strip() or marker.findtext("comment", "")
            time = _number(marker, "in") / rate
            self.contents.add_marker(place_of(marker), title, time, placement)

    def _media_reference(self, clip: Element, rate: float) -> MediaReference | None:
        file = self._definition(clip, "file")
        if file is None:
            return None
        name = file.get("id") or file.findtext("name", "")
        length = _number(file, "duration", 0) / _rate(file, rate)
        return MediaReference(name, length=length or None)

    def _definition(self, parent: Element, tag: str) -> Element | None:
        child = parent.find(tag)
        return None if child is None else self.definitions.get((tag, child.get("id")), child)


def _frames_on_track(items: list[Element], index: int) -> tuple[float, float, float]:
    """Where a clip's first frame lies, where the cut to it is, and where the cut from it is.

    The first two differ after a transition, which shows the clip from before the cut.
    """
    start = cut = _number(items[index], "start", 0)
    end = _number(items[index], "end", math.inf)
    if start == NO_FRAME and index == 0:
        start = cut = 0
    elif start == NO_FRAME:
        transition = items[index - 1]
        start, cut = _number(transition, "start"), _cut_of(transition)
    if end == NO_FRAME:
        end = _cut_of(items[index + 1]) if index + 1 < len(items) else math.inf
    return start, cut, end


def _cut_of(transition: Element) -> float:
    start, end = _number(transition, "start"), _number(transition, "end")
    share = CUT_SHARES[transition.findtext("alignment", "center")]
    return start + math.floor(share * (end - start))


def _is_retimed(clip: Element) -> bool:
    values = {
        parameter.findtext("parameterid"): parameter.findtext("value", "")
        for parameter in clip.iterfind("filter/effect[effectid='timeremap']/parameter")
    }
    if values.get("reverse", "").upper() == "TRUE" or values.get("variablespeed") == "1":
        return True
    return "speed" in values and float(values["speed"]) != 100  # per cent


def _rate(element: Element, inherited: float | None = None) -> float:
    rate = element.find("rate[timebase]")
    if rate is None:
        if inherited is None:
            raise FormatError(f"{place_of(element)}: <{element.tag}> has no rate. Add one.")
        return inherited
    is_ntsc = rate.findtext("ntsc", "").strip().upper() == "TRUE"
    return _number(rate, "timebase") * float(NTSC_SLOWDOWN if is_ntsc else 1)


def _number(element: Element, tag: str, default: float | None = None) -> float:
    text = element.findtext(tag, "").strip()
    if not text and default is not None:
        return default
    if not _NUMBER.fullmatch(text):
        raise FormatError(
            f"{place_of(element)}: <{tag}> is {text[:40]!r}. Give a number of frames."
        )
    return float(text)
