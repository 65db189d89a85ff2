"""IAB VMAP: the ad breaks that were asked for, or else one between each two chapters."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from scenecol.export.listing import Entry, Listing
from scenecol.export.xmltext import to_text
from scenecol.timecode import format_time

NAMESPACE = "http://www.iab.net/videosuite/vmap"


def render(listing: Listing) -> str:
    cuts = listing.breaks
    if cuts is None:
        cuts = [chapter.last_shot for chapter in listing.chapters[:-1]]
    root = Element("vmap:VMAP", {"xmlns:vmap": NAMESPACE, "version": "1.0"})
    for number, cut in enumerate(cuts, 1):
        time = format_time(listing.segmentation.shots[cut].end)
        SubElement(
            root, "vmap:AdBreak", timeOffset=time, breakType="linear", breakId=f"mid-{number}"
        )
    return to_text(root)


def read(root: Element) -> Iterator[Entry]:
    for ad_break in root.iter("adbreak"):
        if (offset := ad_break.get("timeoffset", "")).lower() not in {"start", "end"}:
            yield Entry(ad_break.attrib["place"], offset)
