"""A clip's picture: H.264 that is shown as the film is, in shape, fields and colour."""

from fractions import Fraction
from struct import Struct
from typing import Literal

import av
import numpy as np
from av.container import OutputContainer
from av.filter import Graph
from av.sidedata.sidedata import Type as SideDataType
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace

from scenecol.media.container import open_container, picture_stream
from scenecol.media.film import Film
from scenecol.media.pictures import HDR_TRANSFERS
from scenecol.media.write.output import picture_time_base

# Top or bottom field first. A progressive picture has None.
FieldOrder = Literal["tff", "bff"]

X264_OPTIONS = {"crf": "18", "preset": "veryfast"}
RGB_MATRIX = 0
# FFmpeg's AVFieldOrder, as its own decoders take it: TT, BB, TB and BT.
FIELD_ORDERS: dict[int, FieldOrder] = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
# A display matrix has fixed-point numbers. Its last column counts in finer steps than the others.
MATRIX_ONE = 1 << 16
MATRIX_LAST_ONE = 1 << 30
# FFmpeg's AVMasteringDisplayMetadata has ten fractions and two flags. The fractions are x and y of
# red, green, blue and white, then the least and the most light.
MASTERING_DISPLAY = Struct("20i2i")
CONTENT_LIGHT = Struct("2I")  # the brightest pixel, and the brightest frame's mean
# H.264 counts a mastering display's colours and its light in these parts of 1 and of 1 cd/m2.
COLOUR_UNITS, LIGHT_UNITS = 50_000, 10_000


def stated_field_order(film: Film) -> FieldOrder | None:
    """What the track's header says. Some codecs flag no frame, and leave it to the container."""
    with open_container(film.path) as container:
        return FIELD_ORDERS.get(picture_stream(container).codec_context.field_order)


def flagged_field_order(frame: av.VideoFrame) -> FieldOrder | None:
    """PyAV does not show which field a frame has first, but a filter can select by it."""
    if not frame.interlaced_frame:
        return None
    graph = _filter_graph(frame, ("select", "eq(interlace_type,TOPFIRST)"))
    graph.vpush(frame)
    try:
        graph.vpull()
    except BlockingIOError:
        return "bff"
    return "tff"


class PictureEncoder:
    """One clip's picture track, set up from its first frame."""

    def __init__(
        self, output: OutputContainer, film: Film, first: av.VideoFrame, order: FieldOrder | None
    ) -> None:
        self._field_order = order
        self._tick = picture_time_base(film)
        self._input_format: tuple[str, bool] | None = None
        # x264 follows each frame's flag only some frames later, so it is told the order at once.
        parameters = [f"{order}=1"] if order else []
        parameters += _mastering_parameters(first) + _light_parameters(first)
        options = X264_OPTIONS | {"x264-params": ":".join(parameters)}
        self.stream = output.add_stream("libx264", film.video.frame_rate, options)
        codec = self.stream.codec_context
        self.stream.time_base = codec.time_base = self._tick
        codec.width, codec.height = _encoded_size(film, is_interlaced=order is not None)
        codec.pix_fmt = "yuv420p10le" if first.color_trc in HDR_TRANSFERS else "yuv420p"
        codec.color_trc = first.color_trc
        codec.color_primaries = first.color_primaries
        codec.colorspace = Colorspace.ITU709 if first.colorspace == RGB_MATRIX else first.colorspace
        codec.color_range = ColorRange.MPEG
        codec.thread_type = "AUTO"
        if matrix := _display_matrix(first):
            self.stream.set_display_matrix(matrix)

    def encode(self, frame: av.VideoFrame, seconds: float) -> list[av.Packet]:
        input_format = _buffer_options(frame), frame.interlaced_frame
        if input_format != self._input_format:
            self._input_format = input_format
            self._converter = self._converter_for(frame)
        self._converter.vpush(frame)
        converted = self._converter.vpull()
        converted.pts = round(seconds / self._tick)
        converted.time_base = self._tick
        converted.duration = 0
        converted.pict_type = PictureType.NONE
        return self.stream.encode(converted)

    def _converter_for(self, frame: av.VideoFrame) -> Graph:
        codec = self.stream.codec_context
        # With `interl=-1`, each field of an interlaced frame is scaled alone, its colour too.
        scale = f"{codec.width}:{codec.height}:interl=-1:out_range=tv"
        if frame.colorspace == RGB_MATRIX:
            scale += ":out_color_matrix=bt709"
        fields = "auto" if frame.interlaced_frame else (self._field_order or "prog")
        filters = [("setfield", fields), ("scale", scale), ("format", str(codec.pix_fmt))]
        if fields != "prog" and any(plane.height % 2 for plane in frame.planes):
            # The scaler refuses two fields that cannot share the rows of colour equally.
            filters.insert(0, ("pad", "ceil(iw/2)*2:ceil(ih/4)*4"))
        return _filter_graph(frame, *filters)


def _filter_graph(frame: av.VideoFrame, *filters: tuple[str, str]) -> Graph:
    """A chain of filters, each a name and its options, for frames like this one."""
    graph = Graph()
    source = graph.add("buffer", _buffer_options(frame))
    steps = [graph.add(name, options) for name, options in filters]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph


def _buffer_options(frame: av.VideoFrame) -> str:
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        f":pixel_aspect=1/1:colorspace={frame.colorspace}:range={frame.color_range}"
    )


def _encoded_size(film: Film, is_interlaced: bool) -> tuple[int, int]:
    """Use square pixels and even sides, which every player takes. A field needs even sides too."""
    width, height = film.video.width, film.video.height
    if film.quarter_turns % 2:
        width, height = height, width
    row_multiple = 4 if is_interlaced else 2
    return width + -width % 2, height + -height % row_multiple


def _display_matrix(frame: av.VideoFrame) -> list[int] | None:
    """The film's turn and mirroring, without its shift and the stretch that scaling has applied."""
    stated = frame.side_data.get(SideDataType.DISPLAYMATRIX)
    if stated is None:
        return None
    matrix = np.frombuffer(bytes(stated), np.int32).reshape(3, 3)
    linear = matrix[:2, :2].astype(float)
    stretches = np.hypot(*linear)
    if not stretches.all():
        return None
    unstretched = np.diag([0, 0, MATRIX_LAST_ONE])
    unstretched[:2, :2] = (MATRIX_ONE * linear / stretches).round()
    return unstretched.ravel().tolist()


def _mastering_parameters(frame: av.VideoFrame) -> list[str]:
    record = frame.side_data.get(SideDataType.MASTERING_DISPLAY_METADATA)
    if not record:
        return []
    *terms, has_colours, has_light = MASTERING_DISPLAY.unpack_from(bytes(record))
    numerators, denominators = terms[::2], terms[1::2]
    if not (has_colours and has_light and all(denominators)):
        return []
    *coordinates, darkest, brightest = map(Fraction, numerators, denominators)
    points = np.reshape([round(value * COLOUR_UNITS) for value in coordinates], (-1, 2))
    red, green, blue, white = (f"({x},{y})" for x, y in points)
    light = f"({round(brightest * LIGHT_UNITS)},{round(darkest * LIGHT_UNITS)})"
    return [f"mastering-display=G{green}B{blue}R{red}WP{white}L{light}"]


def _light_parameters(frame: av.VideoFrame) -> list[str]:
    record = frame.side_data.get(SideDataType.CONTENT_LIGHT_LEVEL)
    if not record:
        return []
    peak, mean = CONTENT_LIGHT.unpack_from(bytes(record))
    return [f"cll={peak},{mean}"]
