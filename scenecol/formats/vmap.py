"""IAB VMAP: the ad breaks that were asked for, or else one at each boundary of scenes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from scenecol.formats.entries import Entry
from scenecol.formats.export import Export
from scenecol.formats.xmltext import place_of, to_text
from scenecol.timeline.timecode import format_time

NAMESPACE = "http://www.iab.net/videosuite/vmap"


def render(export: Export) -> str:
    cuts = export.breaks
    if cuts is None:
        cuts = [scene.last_shot for scene in export.scenes[:-1]]
    root = Element("vmap:VMAP", {"xmlns:vmap": NAMESPACE, "version": "1.0"})
    for number, cut in enumerate(cuts, 1):
        time = format_time(export.segmentation.shots[cut].end)
        SubElement(
            root, "vmap:AdBreak", timeOffset=time, breakType="linear", breakId=f"mid-{number}"
        )
    return to_text(root)


def read(root: Element) -> Iterator[Entry]:
    """Read the breaks that lie inside the film."""
    for ad_break in root.iter("adbreak"):
        offset = ad_break.get("timeoffset", "")
        if offset.lower() not in {"start", "end"}:
            yield Entry(place_of(ad_break), offset)
