"""Final Cut Pro XML 1.9: a clip and a chapter marker for each chapter."""

from collections.abc import Iterator
from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement

from scenecol.export.listing import Entry, Listing, one_line
from scenecol.export.ruler import Ruler
from scenecol.export.xmltext import to_text


def render(listing: Listing) -> str:
    source, ruler = listing.segmentation.source, Ruler.of(listing.segmentation)
    video, name = ruler.video, one_line(source.stem)

    def time(frames: int) -> str:
        return f"{frames * video.frame_rate.denominator}/{video.frame_rate.numerator}s"

    whole = {"duration": time(ruler.edit_frame(ruler.frame_count)), "format": "r1"}
    counting = {"tcFormat": "DF" if ruler.drop_frame else "NDF"}
    size = {"width": str(video.width), "height": str(video.height)} if video.width else {}
    root = Element("fcpxml", version="1.9")
    resources = SubElement(root, "resources")
    SubElement(resources, "format", size, id="r1", frameDuration=time(1))
    asset = SubElement(
        resources, "asset", whole, id="r2", name=name, start=time(ruler.origin), hasVideo="1"
    )
    SubElement(asset, "media-rep", kind="original-media", src=source.absolute().as_uri())
    event = SubElement(SubElement(root, "library"), "event", name=name)
    project = SubElement(event, "project", name=name)
    spine = SubElement(SubElement(project, "sequence", whole | counting, tcStart="0s"), "spine")
    for chapter in listing.chapters:
        first, stop = ruler.edit_frame(chapter.start_frame), ruler.edit_frame(chapter.end_frame)
        start, title = time(ruler.origin + first), one_line(chapter.title)
        place = {"offset": time(first), "start": start, "duration": time(stop - first)}
        clip = SubElement(spine, "asset-clip", place | counting, ref="r2", name=title)
        SubElement(clip, "chapter-marker", start=start, duration=time(1), value=title)
    return to_text(root, "<!DOCTYPE fcpxml>\n")


def read(root: Element) -> Iterator[Entry]:
    origins = {asset.get("id"): _seconds(asset, "start") for asset in root.iter("asset")}
    for clip in root.iterfind(".//sequence/spine/asset-clip"):
        start = _seconds(clip, "start") - origins[clip.get("ref")]
        end = start + _seconds(clip, "duration")
        yield Entry(
            clip.attrib["place"], f"{start:.9f}", f"{end:.9f}", clip.get("name", ""), "edit"
        )


def _seconds(element: Element, name: str) -> float:
    return float(Fraction(*map(int, element.get(name, "0s").lower().rstrip("s").split("/"))))
