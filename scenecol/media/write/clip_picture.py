"""A clip's picture: H.264 that is shown as the film is, in shape, fields and colour."""

import struct
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.filter import Graph
from av.sidedata.sidedata import Type as SideDataType
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace

from scenecol.media.container import open_container, picture_stream
from scenecol.media.film import Film
from scenecol.media.hdr import HDR_TRANSFERS
from scenecol.media.write.copier import picture_time_base

X264_OPTIONS = {"crf": "18", "preset": "veryfast"}
RGB_MATRIX = 0
# FFmpeg's AVFieldOrder, as its own decoders take it: TT and TB are top field first.
FIELD_ORDERS = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
# H.264 counts a mastering display's colours and its light in these parts of 1 and of 1 cd/m2.
COLOUR_UNITS, LIGHT_UNITS = 50_000, 10_000
MATRIX_ONE = 1 << 16
MATRIX_LAST = 1 << 30


def stated_field_order(film: Film) -> str | None:
    """What the track's header says. Some codecs flag no frame, and leave it to the container."""
    with open_container(film.path) as container:
        return FIELD_ORDERS.get(picture_stream(container).codec_context.field_order)


def flagged_field_order(frame: av.VideoFrame) -> str | None:
    """PyAV does not show which field a frame has first, but a filter can select by it."""
    if not frame.interlaced_frame:
        return None
    graph = _graph(frame, ("select", "eq(interlace_type,TOPFIRST)"))
    graph.vpush(frame)
    try:
        graph.vpull()
    except BlockingIOError:
        return "bff"
    return "tff"


class PictureEncoder:
    """One clip's picture track, set up from its first frame. No `field_order` means progressive."""

    def __init__(
        self, output: OutputContainer, film: Film, first: av.VideoFrame, field_order: str | None
    ) -> None:
        self._field_order = field_order
        # x264 follows each frame's flag only some frames later, so it is told the order at once.
        parameters = [f"{field_order}=1"] if field_order else []
        options = X264_OPTIONS | {"x264-params": ":".join(parameters + _hdr_parameters(first))}
        self.stream = output.add_stream("libx264", film.video.frame_rate, options)
        self._tick = picture_time_base(film)
        self._setup: tuple[str, bool] | None = None
        codec = self.stream.codec_context
        self.stream.time_base = codec.time_base = self._tick
        codec.width, codec.height = _size(film, as_fields=field_order is not None)
        codec.pix_fmt = "yuv420p10le" if first.color_trc in HDR_TRANSFERS else "yuv420p"
        codec.color_trc, codec.color_primaries = first.color_trc, first.color_primaries
        codec.colorspace = Colorspace.ITU709 if first.colorspace == RGB_MATRIX else first.colorspace
        codec.color_range = ColorRange.MPEG
        codec.thread_type = "AUTO"
        if matrix := _turn_and_mirror(first):
            self.stream.set_display_matrix(matrix)

    def encode(self, frame: av.VideoFrame, seconds: float) -> list[av.Packet]:
        setup = _source_options(frame), frame.interlaced_frame
        if setup != self._setup:
            self._setup, self._graph = setup, self._converter(frame)
        self._graph.vpush(frame)
        picture = self._graph.vpull()
        picture.pts = round(seconds / self._tick)
        picture.time_base, picture.duration = self._tick, 0
        picture.pict_type = PictureType.NONE
        return self.stream.encode(picture)

    def _converter(self, frame: av.VideoFrame) -> Graph:
        """With `interl=-1`, each field of an interlaced frame is scaled alone, its colour too."""
        codec = self.stream.codec_context
        scale = f"{codec.width}:{codec.height}:interl=-1:out_range=tv"
        if frame.colorspace == RGB_MATRIX:
            scale += ":out_color_matrix=bt709"
        flag = "auto" if frame.interlaced_frame else self._field_order or "prog"
        filters = [("setfield", flag), ("scale", scale), ("format", str(codec.pix_fmt))]
        if flag != "prog" and any(plane.height % 2 for plane in frame.planes):
            # The scaler refuses two fields that cannot share the rows of colour equally.
            filters.insert(0, ("pad", "ceil(iw/2)*2:ceil(ih/4)*4"))
        return _graph(frame, *filters)


def _graph(frame: av.VideoFrame, *filters: tuple[str, str]) -> Graph:
    graph = Graph()
    nodes = [("buffer", _source_options(frame)), *filters]
    graph.link_nodes(*(graph.add(*node) for node in nodes), graph.add("buffersink")).configure()
    return graph


def _source_options(frame: av.VideoFrame) -> str:
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        f":pixel_aspect=1/1:colorspace={frame.colorspace}:range={frame.color_range}"
    )


def _size(film: Film, as_fields: bool) -> tuple[int, int]:
    """Use square pixels and even sides, which every player takes. A field needs even sides too."""
    width, height = film.video.width, film.video.height
    if film.quarter_turns % 2:
        width, height = height, width
    return width + width % 2, height + -height % (4 if as_fields else 2)


def _turn_and_mirror(frame: av.VideoFrame) -> list[int] | None:
    """The film's display matrix without its stretch, which scaling has applied, and its shift."""
    if (stated := frame.side_data.get(SideDataType.DISPLAYMATRIX)) is None:
        return None
    corner = np.frombuffer(bytes(stated), np.int32).reshape(3, 3)[:2, :2].astype(float)
    lengths = np.hypot(*corner)
    if not lengths.all():
        return None
    (a, b), (c, d) = (MATRIX_ONE * corner / lengths).round().astype(int).tolist()
    return [a, b, 0, c, d, 0, 0, 0, MATRIX_LAST]


def _hdr_parameters(frame: av.VideoFrame) -> list[str]:
    """Spell a frame's AVMasteringDisplayMetadata and AVContentLightMetadata as x264's options."""
    parameters = []
    if display := frame.side_data.get(SideDataType.MASTERING_DISPLAY_METADATA):
        *parts, has_colours, has_light = struct.unpack_from("22i", bytes(display))
        if has_colours and has_light and all(parts[1::2]):
            *points, darkest, brightest = map(Fraction, parts[::2], parts[1::2])
            counts = [round(value * COLOUR_UNITS) for value in points]
            red, green, blue, white = (f"({x},{y})" for x, y in np.reshape(counts, (4, 2)))
            light = f"({round(brightest * LIGHT_UNITS)},{round(darkest * LIGHT_UNITS)})"
            parameters.append(f"mastering-display=G{green}B{blue}R{red}WP{white}L{light}")
    if levels := frame.side_data.get(SideDataType.CONTENT_LIGHT_LEVEL):
        peak, mean = struct.unpack_from("2I", bytes(levels))
        parameters.append(f"cll={peak},{mean}")
    return parameters
