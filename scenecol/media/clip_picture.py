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
from scenecol.media.copier import picture_time_base
from scenecol.media.film import Film
from scenecol.media.hdr import HDR_TRANSFERS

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


class PictureEncoder:
    """One clip's picture track, set up from its first frame.

    Args:
        field_order: the order to flag the frames with, unless the first has a flag of its own.
        as_fields: encode fields even if the first frame is progressive.
    """

    def __init__(
        self,
        output: OutputContainer,
        film: Film,
        first: av.VideoFrame,
        field_order: str | None,
        as_fields: bool,
    ) -> None:
        self._field_order = None if first.interlaced_frame else field_order
        self.as_fields = as_fields or first.interlaced_frame or field_order is not None
        options = X264_OPTIONS | ({"flags": "+ildct+ilme"} if self.as_fields else {})
        if hdr := _hdr_parameters(first):
            options["x264-params"] = hdr
        self.stream = output.add_stream("libx264", film.video.frame_rate, options)
        self._tick = picture_time_base(film)
        self._setup: tuple[object, ...] = ()
        codec = self.stream.codec_context
        self.stream.time_base = codec.time_base = self._tick
        codec.width, codec.height = _size(film, self.as_fields)
        codec.pix_fmt = "yuv420p10le" if first.color_trc in HDR_TRANSFERS else "yuv420p"
        codec.color_trc, codec.color_primaries = first.color_trc, first.color_primaries
        codec.colorspace = Colorspace.ITU709 if first.colorspace == RGB_MATRIX else first.colorspace
        codec.color_range = ColorRange.MPEG
        codec.thread_type = "AUTO"
        if matrix := _turn_and_mirror(first):
            self.stream.set_display_matrix(matrix)

    def encode(self, frame: av.VideoFrame, seconds: float) -> list[av.Packet]:
        """x264 takes the order of the fields from each frame's flag."""
        setup = frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range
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
        codec, graph = self.stream.codec_context, Graph()
        source = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
            f":pixel_aspect=1/1:colorspace={frame.colorspace}:range={frame.color_range}"
        )
        scale = f"{codec.width}:{codec.height}:interl=-1:out_range=tv"
        if frame.colorspace == RGB_MATRIX:
            scale += ":out_color_matrix=bt709"
        graph.link_nodes(
            graph.add("buffer", source),
            graph.add("setfield", self._field_order or "auto"),
            graph.add("scale", scale),
            graph.add("format", codec.pix_fmt),
            graph.add("buffersink"),
        ).configure()
        return graph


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


def _hdr_parameters(frame: av.VideoFrame) -> str:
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
    return ":".join(parameters)
