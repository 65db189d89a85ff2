import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenecol.errors import FormatError
from scenecol.support.text import decode, read_text

WESTERN = [
    *("Café", "Départ pour la côte", "Größe", "Mañana", "¿Qué pasó?", "São João", "Œuvre", "naïve"),
    *(
        "It\u2019s over",
        "“The End”",
        "5 €",
        "Wait…",
        "Blåbær",
        "Città",
        "20°C",
        "À bientôt",
        "Storm",
        "Jäääär",
        "«¡Él!»",
    ),
]
OTHERS = ["Část první", "Гавань", "嵐の夜", "항구", "Λιμάνι", "🎬 Intro"]


def two_lines(titles):
    return st.builds("0:00 {}\n1:00 {}\n".format, st.sampled_from(titles), st.sampled_from(titles))


@settings(derandomize=True)
@given(text=two_lines(WESTERN), ending=st.sampled_from(["\n", "\r\n", "\r"]))
def test_short_windows_1252_files_keep_their_letters(text, ending):
    assert decode(text.replace("\n", ending).encode("cp1252"), "list.txt") == text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@settings(derandomize=True, max_examples=40)
@given(text=two_lines(WESTERN + OTHERS))
def test_unicode_is_read_with_and_without_its_mark(encoding, mark, text):
    assert decode((mark + text).encode(encoding), "list.txt") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent_decides_the_encoding(encoding):
    text = "0:00 Opening\n" * 100_000 + "1:00 Café\n"
    assert decode(text.encode(encoding), "list.txt") == text


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("Гавань", "cp1251"), ("Λιμάνι", "cp1253"), ("פתיחה", "cp1255"), ("港口", "gbk")],
)
def test_other_alphabets_are_not_taken_for_windows_1252(title, encoding):
    with pytest.raises(FormatError, match="Save it as UTF-8"):
        decode(f"0:00 {title}\n".encode(encoding), "list.txt")


def test_only_the_code_page_is_reported(caplog):
    caplog.set_level(logging.INFO, "scenecol")
    decode("0:00 Гавань".encode(), "unicode.txt")
    decode(b"0:00 Harbour", "ascii.txt")
    decode("0:00 Café".encode("cp1252"), "legacy.txt")
    assert [message.split(".")[0] for message in caplog.messages] == ["legacy"]


@pytest.mark.parametrize(
    ("data", "message"),
    [(None, "cannot be read"), (b"x" * 301, "is over 300 bytes"), (bytes(range(256)), "is not")],
)
def test_files_that_are_no_text_are_refused(data, message, tmp_path):
    if data:
        (tmp_path / "list.txt").write_bytes(data)
    with pytest.raises(FormatError, match=rf"list\.txt: {message}"):
        read_text(tmp_path / "list.txt", 300)
