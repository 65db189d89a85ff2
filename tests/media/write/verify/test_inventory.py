"""A copy keeps all that its film holds, or is refused. In place, only the chapters change."""

import json
import re
import shutil
from pathlib import Path
from struct import pack

import av
import pytest

from scenecol import convert_chapters, cut_clips, read_chapters
from scenecol.errors import OutputError
from scenecol.media.chapters import has_chapters
from scenecol.media.structure.boxes import box
from tests.films import film_of_shots
from tests.formats.samples import probe, probed_chapters, run

FRAGMENTED = "-strict", "unofficial", "-movflags"
DOLBY_VISION = box(b"dvvC", bytes([1, 0, 0x10, 0x0D, 0x10]), bytes(19))
DOLBY_VISION_ONLY = box(b"dvcC", bytes([1, 0, 0x0A, 0x0D, 0]), bytes(19))
SPHERE = box(b"st3d", bytes(4), b"\1") + box(
    b"sv3d", box(b"svhd", bytes(5)), box(b"proj", box(b"prhd", bytes(16)), box(b"equi", bytes(20)))
)
TOP_FIELD_FIRST = 2
FLV_HEADER_BYTES = 13
TO_THE_PICTURE = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"]


@pytest.fixture(autouse=True)
def chapter_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.txt").write_text("0:00 One\n0:02 Two\n")


@pytest.fixture(scope="module")
def hevc(tmp_path_factory):
    options = {"preset": "ultrafast", "x265-params": "log-level=0:keyint=25"}
    path = tmp_path_factory.mktemp("hevc") / "hevc.mp4"
    return film_of_shots(path, (50, 50), sound=False, codec="libx265", options=options)


@pytest.fixture
def mkvmerge(program):
    def merge(*arguments):
        run(program("mkvmerge"), "-o", "film.mkv", *arguments)
        return Path("film.mkv")

    return merge


def with_box(source, new, *parents):
    """Copy an MP4 whose `moov` comes last, with a box added at the end of the innermost parent."""
    data = bytearray(source.read_bytes())
    start = data.rindex(b"moov") - 4 if parents else 0
    stop = len(data)
    for kind in parents:
        start = data.index(kind, start) - 4
        stop = start + int.from_bytes(data[start : start + 4])
        data[start : start + 4] = pack(">I", stop - start + len(new))
    data[stop:stop] = new
    Path("film.mp4").write_bytes(data)
    return Path("film.mp4")


def records(path):
    with av.open(str(path)) as container:
        return container.streams.video[0].codec_context.coded_side_data


def identify(program, path):
    return json.loads(run(program("mkvmerge"), "-J", path))


@pytest.mark.parametrize(
    ("record", "kinds"),
    [(DOLBY_VISION, ["dovi_conf"]), (SPHERE, ["spherical", "stereo_3d"])],
    ids=["dolby", "sphere"],
)
def test_dolby_vision_and_360_records_are_kept(record, kinds, hevc, ffmpeg):
    film = with_box(hevc, record, *TO_THE_PICTURE, b"hev1")
    expected = [records(film)[kind] for kind in kinds]
    fragments = ffmpeg("-i", film, "-c", "copy", *FRAGMENTED, "frag_keyframe+empty_moov", "f.mp4")
    convert_chapters(film, "two.txt", "copy.mkv")
    convert_chapters("copy.mkv", "two.txt", "back.mp4", replace_chapters=True)
    convert_chapters(fragments, "two.txt", "joined.mp4", in_place=True)
    for path in ("copy.mkv", "back.mp4", "joined.mp4", fragments):
        assert has_chapters(Path(path))
        assert [records(path)[kind] for kind in kinds] == expected


@pytest.mark.parametrize(
    ("record", "name"), [(DOLBY_VISION, "Dolby Vision"), (SPHERE, "360°")], ids=["dolby", "sphere"]
)
def test_quicktime_is_refused_for_dolby_vision_and_360(record, name, hevc):
    film = with_box(hevc, record, *TO_THE_PICTURE, b"hev1")
    with pytest.raises(OutputError, match=f"cannot hold its {name} record"):
        convert_chapters(film, "two.txt", "copy.mov")


def test_a_360_film_still_faces_the_same_way(hevc, mkvmerge):
    source = mkvmerge("--projection-type", "0:1", "--projection-pose-yaw", "0:30", hevc)
    convert_chapters(source, "two.txt", "copy.mp4")
    assert records("copy.mp4")["spherical"][:8] == pack("=ii", 0, 30 << 16)


def test_dolby_vision_without_a_plain_picture_keeps_its_own_tag(hevc):
    convert_chapters(
        with_box(hevc, DOLBY_VISION_ONLY, *TO_THE_PICTURE, b"hev1"), "two.txt", "a.mkv"
    )
    convert_chapters("a.mkv", "two.txt", "a.mp4", replace_chapters=True)
    with av.open("a.mp4") as copy:
        assert copy.streams.video[0].codec_context.codec_tag == "dvh1"


@pytest.mark.parametrize(
    "flags",
    [
        "frag_keyframe",
        "frag_keyframe+empty_moov",
        "frag_keyframe+empty_moov+default_base_moof",
        "frag_keyframe+empty_moov+omit_tfhd_offset+separate_moof",
        "frag_keyframe+dash+global_sidx",
        "frag_keyframe+dash+global_sidx+skip_trailer",
    ],
)
def test_fragments_stay_as_they_are_in_place(flags, film, ffmpeg, program):
    path = ffmpeg("-i", film, "-c", "copy", "-movflags", flags, Path("a.mp4"))
    entries = "-show_data_hash", "md5", "-show_entries", "packet=data_hash,pts,stream_index"

    def packets(*options):
        found = probe(program("ffprobe"), path, *entries, *options)["packets"]
        return [packet for packet in found if packet["stream_index"] < 2]

    after_a_seek = "-read_intervals", "7%"
    before = packets(), packets(*after_a_seek), path.read_bytes().count(b"moof")
    for _ in range(2):
        convert_chapters(path, "two.txt", [], in_place=True, replace_chapters=True)
    assert (packets(), packets(*after_a_seek), path.read_bytes().count(b"moof")) == before
    data = path.read_bytes()
    if b"mfra" in data:  # the index of fragments, which players seek by
        positions = [match.start() - 4 for match in re.finditer(b"moof", data)]
        assert all(pack(">Q", at) in data[data.rindex(b"mfra") :] for at in positions)
    starts, titles = probed_chapters(program("ffprobe"), path)
    assert titles == ["One", "Two"] and starts == pytest.approx([0, 2], abs=0.1)
    assert identify(program, path)["chapters"] == [{"num_entries": 2}]


def test_linked_parts_keep_their_links_and_languages(film, mkvmerge, program):
    mkvmerge("--link", "--split", "2s", "--language", "1:pt-BR", film)
    part = Path("film-002.mkv")
    before = identify(program, part)
    assert "previous_segment_uid" in before["container"]["properties"]
    with pytest.raises(OutputError, match="cannot hold its link to another file"):
        convert_chapters(part, "two.txt", "copy.mp4")
    convert_chapters(part, "two.txt", "copy.mkv", in_place=True)
    for path in (part, "copy.mkv"):
        changes = {"file_name": str(path), "chapters": [{"num_entries": 2}]}
        assert identify(program, path) == before | changes
        start = float(probe(program("ffprobe"), path, "-show_format")["format"]["start_time"])
        assert start > 2
        starts, _ = probed_chapters(program("ffprobe"), path)
        assert starts == pytest.approx([start, start + 2], abs=0.03)
        assert [scene.start for scene in read_chapters(path, path).scenes] == pytest.approx([0, 2])


def test_a_remux_into_matroska_keeps_regional_languages(film, mkvmerge, program):
    late = mkvmerge("--sync", "-1:5000", "--language", "0:zh-Hant", "--language", "1:pt-BR", film)
    convert_chapters(late, "two.txt", "copy.mkv")
    tracks = [track["properties"] for track in identify(program, "copy.mkv")["tracks"]]
    languages = [(track["language"], track["language_ietf"]) for track in tracks]
    assert languages == [("chi", "zh-Hant"), ("por", "pt-BR")]
    assert probed_chapters(program("ffprobe"), "copy.mkv")[0] == pytest.approx([0, 2], abs=0.03)


def simple_tags(*pairs):
    tags = "".join(f"<Simple><Name>{name}</Name>{value}</Simple>" for name, value in pairs)
    return f'<?xml version="1.0"?><Tags><Tag>{tags}</Tag></Tags>'


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        (["--language", "1:pt-BR"], "language pt-BR"),
        (["--language", "1:yue"], "language yue"),
        (["--track-enabled-flag", "1:0"], "Matroska element 0xB9"),
        (["--link-to-next", "0x" + "ab" * 16], "link to another file"),
        (["--global-tags", "binary.xml"], "binary tag KEY"),
        (["--global-tags", "cast.xml"], "tag ACTOR='A'"),
        (["--title", "Episode", "--global-tags", "title.xml"], "tag title='Episode'"),
        (["--global-tags", "series.xml"], "season's or series' tag TITLE"),
        (["--stereo-mode", "0:side_by_side_right_first"], "3D record"),
        (["--stereo-mode", "0:anaglyph_cyan_red"], "Matroska element 0x53B8"),
    ],
)
def test_what_mp4_would_lose_of_matroska_is_named(options, lost, film, mkvmerge):
    Path("binary.xml").write_text(simple_tags(("KEY", "<Binary>AAEC</Binary>")))
    Path("cast.xml").write_text(simple_tags(*(("ACTOR", f"<String>{n}</String>") for n in "AB")))
    title = simple_tags(("TITLE", "<String>Other</String>"))
    Path("title.xml").write_text(title)
    level = "<Tag><Targets><TargetTypeValue>70</TargetTypeValue></Targets>"
    Path("series.xml").write_text(title.replace("<Tag>", level))
    source = mkvmerge(*options, film)
    with pytest.raises(OutputError, match=f"cannot hold its {lost}"):
        convert_chapters(source, "two.txt", "copy.mp4")
    assert not Path("copy.mp4").exists()
    convert_chapters(source, "two.txt", "copy.mkv")
    assert has_chapters(Path("copy.mkv"))


def test_what_mkvmerge_writes_by_default_is_no_loss(film, mkvmerge, program):
    source = mkvmerge("--title", "A film", "--language", "1:fr", "--track-name", "1:Talk", film)
    convert_chapters(source, "two.txt", "copy.mp4")
    convert_chapters("copy.mp4", "two.txt", "back.mkv", replace_chapters=True)
    assert identify(program, "back.mkv")["container"]["properties"]["title"] == "A film"


@pytest.mark.parametrize(
    ("new", "parents", "lost"),
    [
        (box(b"uuid", bytes(range(16)), b"<x:xmpmeta/>"), [], "MP4 box 'uuid'"),
        (b"a camera's own trailer", [], "data after the film's end"),
        (bytes(12) + b"a camera's own trailer", [], "data after the film's end"),
        (b"\x7f\0\0\0bare bytes", [b"moov", b"udta"], "tag bare"),
        (box(b"GPMF", b"DEVC\0\1"), [b"moov", b"udta"], "tag GPMF"),
        (box(b"elng", bytes(4), b"pt-BR\0"), [b"moov", b"trak", b"mdia"], "language pt-BR"),
        (box(b"gama", pack(">I", 144_179)), [*TO_THE_PICTURE, b"hev1"], "MP4 box 'gama'"),
    ],
    ids=["xmp", "trailer", "zeros first", "bare", "telemetry", "language", "gamma"],
)
def test_what_matroska_would_lose_of_mp4_is_named(new, parents, lost, hevc):
    film = with_box(hevc, new, *parents)
    with pytest.raises(OutputError, match=f"cannot hold its {lost}"):
        convert_chapters(film, "two.txt", "copy.mkv")
    convert_chapters(film, "two.txt", [], in_place=True)
    assert new in film.read_bytes() and has_chapters(film)


def test_hdr_records_and_part_of_a_colour_description_reach_mp4(film, mkvmerge):
    options = "--max-content-light", "0:1000", "--max-frame-light", "0:400", "--color-range", "0:2"
    convert_chapters(mkvmerge(*options, film), "two.txt", "copy.mp4")
    assert records("copy.mp4")["content_light_level"] == pack("=II", 1000, 400)
    assert b"colrnclx" in Path("copy.mp4").read_bytes()


def test_interlacing_that_only_the_container_states_is_not_dropped(ffmpeg):
    source = "testsrc2=s=64x36:d=3,setfield=tff"
    ffmpeg("-f", "lavfi", "-i", source, "-c:v", "libvpx-vp9", "-field_order", "tt", "fields.mkv")
    convert_chapters("fields.mkv", "two.txt", "copy.mp4")
    with av.open("fields.mkv") as film, av.open("copy.mp4") as copy:
        [before, after] = (f.streams.video[0].codec_context.field_order for f in (film, copy))
    assert after == before == TOP_FIELD_FIRST


def test_transparency_is_not_dropped(ffmpeg):
    source = "color=red@0.5:s=64x36:d=3,format=yuva420p"
    ffmpeg("-f", "lavfi", "-i", source, "-c:v", "libvpx-vp9", "clear.webm")
    with pytest.raises(OutputError, match=r"alpha|transparency"):
        convert_chapters("clear.webm", "two.txt", "copy.mp4")
    convert_chapters("clear.webm", "two.txt", "copy.mkv")
    with av.open("copy.mkv") as copy:
        assert next(copy.demux()).has_sidedata("matroska_block_additional")


@pytest.mark.parametrize("name", ["copy.mp4", "copy.mov"])
def test_a_date_and_a_tag_of_ones_own_both_reach_mp4(name, film, ffmpeg):
    tags = "-metadata", "creation_time=2020-05-01T10:00:00Z", "-metadata", "CATALOG=A1"
    convert_chapters(ffmpeg("-i", film, "-c", "copy", *tags, "a.mkv"), "two.txt", name)
    twice = ffmpeg("-i", film, "-c", "copy", *tags, "-movflags", "use_metadata_tags", "twice.mp4")
    convert_chapters(twice, "two.txt", "back.mkv")
    for path in (name, "back.mkv"):
        with av.open(path) as copy:
            assert copy.metadata["creation_time"] == "2020-05-01T10:00:00.000000Z"
            assert copy.metadata["CATALOG"] == "A1"


@pytest.mark.parametrize(
    ("source", "name"), [("a.webm", "b.mkv"), ("a.mov", "b.mp4"), ("a.mkv", "b.mp4")]
)
def test_a_film_under_another_extension_keeps_its_container(source, name, ffmpeg):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x36:d=3", source)
    shutil.copy(source, name)
    convert_chapters(name, "two.txt", [], in_place=True)
    assert Path(name).read_bytes()[:32] == Path(source).read_bytes()[:32]
    assert has_chapters(Path(name))


def test_items_that_are_found_by_file_position_are_not_moved(hevc):
    film = with_box(hevc, box(b"meta", bytes(4), box(b"iloc", bytes(8))))
    before = film.read_bytes()
    with pytest.raises(OutputError, match="no place for chapters"):
        convert_chapters(film, "two.txt", [], in_place=True)
    assert film.read_bytes() == before


def test_a_transport_stream_named_mp4_is_left_alone(film, ffmpeg):
    path = ffmpeg("-i", film, "-c", "copy", "-f", "mpegts", Path("a.mp4"))
    before = path.read_bytes()
    with pytest.raises(OutputError, match="neither Matroska nor MP4"):
        convert_chapters(path, "two.txt", [], in_place=True)
    assert path.read_bytes() == before


def test_two_tags_with_one_value_both_reach_mp4(film, ffmpeg):
    tags = {"COMMENT": "the address", "PURL": "the address"}
    options = [word for pair in tags.items() for word in ("-metadata", "=".join(pair))]
    convert_chapters(ffmpeg("-i", film, "-c", "copy", *options, "a.mkv"), "two.txt", "a.mp4")
    with av.open("a.mp4") as copy:
        assert tags.items() <= {(name.upper(), text) for name, text in copy.metadata.items()}


def test_a_tag_that_is_only_spelled_otherwise_is_no_loss(film, ffmpeg):
    tags = "-metadata", "location=+10.5+020.0/", "-metadata", "comment=Stated twice in MOV"
    convert_chapters(ffmpeg("-i", film, "-c", "copy", *tags, "a.mov"), "two.txt", "a.mkv")
    convert_chapters("a.mkv", "two.txt", "a.mp4", replace_chapters=True)
    with av.open("a.mp4") as copy:
        assert copy.metadata["location"] == "+10.5000+020.0000/"
        assert copy.metadata["comment"] == "Stated twice in MOV"


def test_a_tracks_name_and_the_reel_stay(film, ffmpeg, program):
    tags = "-metadata:s:a", "title=Microphone", "-metadata:s:v", "reel_name=A001"
    source = ffmpeg("-i", film, "-c", "copy", "-timecode", "01:00:00:00", *tags, "a.mov")
    convert_chapters(source, "two.txt", ["a.mkv", "a.mp4"])
    assert identify(program, "a.mkv")["tracks"][1]["properties"]["track_name"] == "Microphone"
    with av.open("a.mkv") as matroska, av.open("a.mp4") as mp4:
        assert matroska.metadata["REEL_NAME"] == mp4.metadata["reel_name"] == "A001"
        assert mp4.streams.audio[0].metadata["name"] == "Microphone"


def test_matroskas_cover_reaches_mp4(film, ffmpeg, mkvmerge):
    cover = ffmpeg("-i", film, "-frames", "1", Path("cover.jpg"))
    convert_chapters(mkvmerge("--attach-file", cover, film), "two.txt", "copy.mp4")
    with av.open("copy.mp4") as copy:
        assert bytes(next(copy.demux(video=1))) == cover.read_bytes()


def test_a_broadcasts_audio_description_reaches_matroska(film, ffmpeg, program):
    flags = "-disposition:a", "visual_impaired", "-metadata:s:a", "language=eng"
    convert_chapters(ffmpeg("-i", film, "-c", "copy", *flags, "a.ts"), "two.txt", "a.mkv")
    assert identify(program, "a.mkv")["tracks"][1]["properties"]["flag_visual_impaired"]


def test_a_long_still_does_not_move_the_picture_against_the_sound(film, ffmpeg, mkvmerge, program):
    still = "-vf", "select='lt(n,27)+gt(t,9)'", "-vsync", "vfr", "-c:v", "libx264", "-c:a", "flac"
    b_frames = "-x264-params", "scenecut=0:b-adapt=0"
    source = mkvmerge("--sync", "0:400", ffmpeg("-i", film, *still, *b_frames, "a.mkv"))
    convert_chapters(source, "two.txt", "copy.mp4")

    def lead(path):
        picture, sound, *_ = probe(program("ffprobe"), path, "-show_streams")["streams"]
        return float(picture["start_time"]) - float(sound["start_time"])

    assert lead("copy.mp4") == pytest.approx(lead(source), abs=0.002)


def test_a_stale_reference_to_chapters_costs_no_sound(film, ffmpeg):
    source = ffmpeg("-i", film, "-c", "copy", Path("a.mp4"))
    stale = with_box(source, box(b"tref", box(b"chap", pack(">I", 2))), b"moov", b"trak")
    convert_chapters(stale, "two.txt", [], in_place=True, replace_chapters=True)
    with av.open(str(stale)) as result:
        assert [stream.type for stream in result.streams] == ["video", "audio", "data"]


@pytest.mark.parametrize("second_size", ["64x36", "128x72"])
def test_a_stream_that_changes_its_size_is_not_copied_unplayable(second_size, ffmpeg):
    for name, size, start in [("a.flv", "64x36", 0), ("b.flv", second_size, 2)]:
        source = "-f", "lavfi", "-i", f"testsrc2=s={size}:d=2"
        ffmpeg(*source, "-c:v", "libx264", "-bf", 0, "-output_ts_offset", start, name)
    film = Path("film.flv")
    film.write_bytes(Path("a.flv").read_bytes() + Path("b.flv").read_bytes()[FLV_HEADER_BYTES:])
    if second_size == "64x36":
        name = "copy.mkv"
    else:
        name = "copy.mp4"
        with pytest.raises(OutputError, match="change of codec settings"):
            convert_chapters(film, "two.txt", "copy.mkv")
        with pytest.raises(OutputError, match="change of codec settings"):
            cut_clips(film, "clips", chapters="two.txt", copy=True)
    convert_chapters(film, "two.txt", name)
    with av.open(name) as copy:
        sizes = [f"{frame.width}x{frame.height}" for frame in copy.decode(video=0)]
    assert sizes == ["64x36"] * 50 + [second_size] * 50
