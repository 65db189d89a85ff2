import pytest

from scenecol.errors import FormatError
from scenecol.formats.reading import read_list
from scenecol.timeline.clock import FrameClock
from tests.formats.samples import shots_at

CLOCK = FrameClock.of(shots_at(frames=105_000))


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("a.txt", 'FILE "a.wav" WAVE\n TRACK 01 AUDIO\n  TITLE "A"\n  INDEX 01 00:00:00\n', "CUE"),
        ("a.txt", "5.3\t7.1\t0\n15\t16.7\t3\n", "Kodi"),
        ("a.txt", "00:05:00 00:07:00 3\n", "Kodi"),
        ("a.edl", "5.3 7.1 1\n15 16.7 2\n", "Kodi"),
        ("a.edl", "#127 #170 0\n", "Kodi"),
        ("a.txt", "1\n00:00:01,000 --> 00:00:03,000\nHello.\n", "SubRip"),
        ("a.txt", "[Script Info]\nTitle: A\n", "SubStation"),
        ("a.txt", "0:00:00.599,0:00:04.160\nHello.\n", "SBV"),
        ("a.tsv", "start\tend\ttext\n0\t2000\tHello.\n", "Whisper"),
        ("a.txt", "{10}{50}Hello.\n", "MicroDVD"),
        ("a.txt", "[00:12.00]Line one\n[00:17.20]Line two\n", "LRC"),
        ("a.lrc", "[00:12]Line one\n", "LRC"),
        ("a.txt", "0,1/1000,0,0.000000,60000,60.000000,Opening\n", "ffprobe's CSV"),
        ("a.xml", '<?xml version="1.0"?>\n<tt xmlns="http://www.w3.org/ns/ttml"/>', "TTML"),
        ("a.vtt", "WEBVTT\nKind: captions\n\n00:00.000 --> 00:40.000\nHello\n", "WebVTT sub"),
        ("a.vtt", "WEBVTT\n\n00:00.000 --> 00:40.000\n<v Ann>Hello\n", "WebVTT sub"),
        ("a.vtt", "WEBVTT\n\n00:00.000 --> 00:04.000\nWhere have you been?\n", "WebVTT sub"),
        ("a.txt", "<!DOCTYPE html>\n<p>0:00 A", "web page"),
        ("a.csv", b"PK\x03\x04\x14\0", "xlsx"),
        ("a.txt", b"{\\rtf1\\ansi 0:00 A\\par}", "RTF"),
        ("a.txt", b"%PDF-1.7\n", "PDF"),
    ],
)
def test_what_is_no_list_of_chapters_is_refused_by_name(name, content, called, tmp_path):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(FormatError, match=f"{name}: scenecol does not read .*{called}"):
        read_list(path, CLOCK)
