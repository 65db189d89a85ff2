"""The sound and markers of the editors' timelines, read back by programs that are not ours."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import opentimelineio as otio
import pytest

from scenecol import convert_chapters, detect_shots
from scenecol.errors import FormatError
from scenecol.formats.editors import edl, fcpxml, xmeml
from scenecol.formats.editors import otio as otio_format
from scenecol.formats.export import Export
from scenecol.media.film import Film
from scenecol.timeline import records
from scenecol.timeline.values import Cues, Shot, SoundTrack
from tests.formats.samples import FILM_RATE, NTSC_RATE, long_film, scenes_at, shots_at

MONO, STEREO, SURROUND = SoundTrack(1, 22_050), SoundTrack(2, 44_100), SoundTrack(6, 48_000)
TITLES = ["Opening", "Harbour", "Storm", "End"]
STARTS = [0, 60, 140, 230]


def written(module, sound, **film):
    return module.render(Export(scenes_at(titles=TITLES, sound=sound, **film)))


def spans(track):
    return [(c.source_range.start_time.value, c.source_range.duration.value) for c in track]


def marks(markers):
    return [(marker.name, marker.marked_range.start_time.value) for marker in markers]


def assert_sound_follows_picture(timeline, track_count):
    [picture] = timeline.video_tracks()
    assert [start for start, _ in spans(picture)] == STARTS
    assert [spans(track) for track in timeline.audio_tracks()] == [spans(picture)] * track_count


def test_a_result_knows_each_sound_track(film, ffmpeg, tmp_path):
    both = "-map", "0", "-map", "0:a", "-c:v", "copy", "-ac:a:1", 6, "-ar:a:1", 48_000
    result = detect_shots(ffmpeg("-i", film, *both, "-t", 1, tmp_path / "two.mkv"))
    assert result.video.sound == (SoundTrack(1, 32_000), SURROUND)
    assert records.from_record(json.loads(json.dumps(records.to_record(result))), "") == result
    silent = ffmpeg("-i", film, "-an", "-c", "copy", tmp_path / "silent.mkv")
    assert Film.open(silent).video.sound == ()


@pytest.mark.parametrize("channels", [0, 10**9])
def test_a_result_with_impossible_sound_is_refused(channels):
    record = records.to_record(shots_at(sound=(SoundTrack(channels, 48_000),)))
    with pytest.raises(FormatError, match=f"a sound track has {channels} channels"):
        records.from_record(record, "result.json")


def test_a_released_result_gets_the_sound_of_its_film(film, tmp_path, caplog):
    record = json.loads((Path(__file__).parents[2] / "fixtures/result-v1.json").read_text())
    result = records.from_record(record, "")
    assert result.video.sound is None
    assert 'audioChannels="1" audioRate="32000"' in fcpxml.render(
        Export(replace(result, source=film))
    )
    lost = replace(result, source=tmp_path / "lost.mkv")
    assert "hasAudio" not in fcpxml.render(Export(replace(lost, cues=Cues())))
    assert 'audioChannels="2"' in fcpxml.render(Export(replace(lost, cues=Cues((-20.0,)))))
    assert "the timeline has stereo sound" in caplog.text


def test_a_converted_list_has_the_sound_of_its_film(film, tmp_path):
    (tmp_path / "two.txt").write_text("0:00 One\n0:02 Two\n")
    convert_chapters(
        film, tmp_path / "two.txt", [str(tmp_path / "x.otio"), f"premiere:{tmp_path / 'x.xml'}"]
    )
    for name in ("x.otio", "x.xml"):
        [sound] = otio.adapters.read_from_file(str(tmp_path / name)).audio_tracks()
        assert spans(sound) == [(0, 50), (50, 250)]


@pytest.mark.parametrize(
    ("sound", "track_count", "more"),
    [
        ((), 0, None),
        ((MONO,), 1, None),
        ((STEREO,), 2, None),
        ((MONO, STEREO), 2, "AUD  3"),
        ((SURROUND,), 2, "AUD  3    4"),
    ],
)
def test_the_edl_has_the_channels_that_it_can_name_and_locators(sound, track_count, more):
    text = written(edl, sound)
    timeline = otio.adapters.read_from_string(text, "cmx_3600", rate=25)
    assert_sound_follows_picture(timeline, track_count)
    assert [line for line in text.splitlines() if line.startswith("AUD")] == [more] * 4 * bool(more)
    found = marks(marker for clip in timeline.video_tracks()[0] for marker in clip.markers)
    assert found == [(title, 90_000 + start) for title, start in zip(TITLES, STARTS, strict=True)]


@pytest.mark.parametrize("sound", [(), (MONO,), (SURROUND, STEREO)])
def test_otio_has_a_track_for_each_sound_track_and_markers(sound):
    timeline = otio.adapters.read_from_string(written(otio_format, sound), "otio_json")
    assert_sound_follows_picture(timeline, len(sound))
    assert marks(timeline.tracks.markers) == list(zip(TITLES, STARTS, strict=True))
    for index, (track, stated) in enumerate(zip(timeline.audio_tracks(), sound, strict=True)):
        assert SoundTrack(**track.metadata["scenecol"]) == stated
        fields = [clip.metadata["Resolve_OTIO"] for clip in track]
        assert [field["Link Group ID"] for field in fields] == [1, 2, 3, 4]
        assert [c["Source Track ID"] for c in fields[0]["Channels"]] == [index] * stated.channels


@pytest.mark.parametrize(
    ("sound", "file", "sequence"),
    [
        ((), [None] * 4, [None] * 2),
        ((MONO,), ["1", "1", "1", "22050"], ["stereo", "48k"]),
        ((STEREO,), ["1", "1", "2", "44100"], ["stereo", "44.1k"]),
        ((SURROUND, STEREO), ["1", "2", "8", "48000"], ["surround", "48k"]),
    ],
)
def test_fcpxml_describes_the_sound(sound, file, sequence):
    root = ElementTree.fromstring(written(fcpxml, sound))
    names = "hasAudio", "audioSources", "audioChannels", "audioRate"
    assert [root.find(".//asset").get(name) for name in names] == file
    assert [root.find(".//sequence").get(n) for n in ("audioLayout", "audioRate")] == sequence


@pytest.mark.parametrize("sound", [(), (MONO,), (STEREO,), (STEREO, SURROUND)])
def test_premiere_gets_a_linked_track_for_each_channel_and_markers(sound):
    text, channels = written(xmeml, sound), sum(track.channels for track in sound)
    timeline = otio.adapters.read_from_string(text, "fcp_xml")
    assert_sound_follows_picture(timeline, channels - sound.count(STEREO))  # it joins each pair
    assert marks(timeline.tracks.markers) == list(zip(TITLES, STARTS, strict=True))
    root = ElementTree.fromstring(text)
    stated = [
        SoundTrack(int(audio.findtext("channelcount")), int(audio.findtext("*/samplerate")))
        for audio in root.iterfind(".//file/media/audio")
    ]
    assert stated == list(sound)
    second_clips = root.findall(".//track/clipitem[2]")
    ids = [clip.get("id") for clip in second_clips] if sound else []
    assert all([e.text for e in clip.iter("linkclipref")] == ids for clip in second_clips)
    sources = [int(clip.findtext("sourcetrack/trackindex")) for clip in second_clips[1:]]
    assert sources == list(range(1, channels + 1))
    picture = root.find("sequence/media/video/format/samplecharacteristics")
    assert (picture.findtext("width"), picture.findtext("height")) == ("320", "180")


@pytest.mark.parametrize(
    ("rate", "timecode", "origin", "expected"),
    [
        (FILM_RATE, "10:00:00:00", 864_000, ["24", "TRUE", "10:00:00:00", "NDF"]),
        (NTSC_RATE, "01:00:00;00", 107_892, ["30", "TRUE", "01:00:00;00", "DF"]),
        (NTSC_RATE, "01:00:00:00", 108_000, ["30", "TRUE", "01:00:00:00", "NDF"]),
        (25, None, 0, ["25", "FALSE", "00:00:00:00", "NDF"]),
    ],
)
def test_premiere_counts_in_the_sources_timecode(rate, timecode, origin, expected):
    result = long_film(rate, timecode=timecode)
    text = xmeml.render(Export(result))
    stated = ElementTree.fromstring(text).find(".//file/timecode")
    assert [
        stated.findtext(n) for n in ("*/timebase", "*/ntsc", "string", "displayformat")
    ] == expected
    [track] = otio.adapters.read_from_string(text, "fcp_xml").tracks
    assert spans(track) == [
        (origin + s.start_frame, s.end_frame - s.start_frame) for s in result.shots
    ]


def test_premiere_gets_the_right_times_at_a_rate_that_it_lacks():
    root = ElementTree.fromstring(written(xmeml, (), rate=Fraction(25, 2)))
    assert (root.findtext(".//timebase"), root.findtext(".//ntsc")) == ("13", "FALSE")
    seconds = [int(marker.findtext("in")) / 13 for marker in root.iter("marker")]
    assert seconds == pytest.approx([start / 12.5 for start in STARTS], abs=0.5 / 13)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("file:///films/a%20b.mp4", "file://localhost/films/a%20b.mp4"),
        (PureWindowsPath("C:/films/é.mp4").as_uri(), "file://localhost/C%3a/films/%C3%A9.mp4"),
        (PureWindowsPath("//nas/films/a.mp4").as_uri(), "file://nas/films/a.mp4"),
    ],
)
def test_paths_are_spelled_as_premiere_spells_them(url, expected):
    assert xmeml.path_url(url) == expected


def test_a_shot_within_one_editors_frame_makes_no_empty_clip():
    shots = Shot(0, 2.4, 0, 10), Shot(2.4, 2.41, 10, 11), Shot(2.41, 12, 11, 300)
    root = ElementTree.fromstring(fcpxml.render(Export(replace(shots_at(), shots=shots))))
    assert [clip.get("duration") for clip in root.iter("asset-clip")] == ["60/25s", "240/25s"]
