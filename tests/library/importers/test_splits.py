from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenecol import import_splits
from scenecol.errors import FormatError, LibraryError
from scenecol.library.importers.feature_files import timeline_of
from scenecol.library.importers.split_files import read_splits
from scenecol.library.names import Names
from scenecol.timeline.material import Material
from tests.libraries import feature_library, spans


@pytest.fixture
def library(tmp_path):
    return feature_library(tmp_path / "library", films=3, shots=2)


def add(library, relpath):
    path = Path("/films", relpath).absolute()
    library.add(f"id-{path.stem}", Material(timeline_of(path, spans(2), 25)), Path(relpath))


def split(library, text, name="splits.csv", force=False, encoding="utf-8"):
    path = library.folder.parent / name
    path.write_text(text, encoding, newline="")
    import_splits(path, library.folder, force)
    return {name: [film.name for film in library.films(name)] for name in library.splits}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.json", '\ufeff{"Training": ["film-0", "FILM-1"], "test": ["id2"]}'),
        ("s.txt", '{"train": ["film-0", "film-1"], "test": ["film-2"]}'),
        ("s.csv", "film-0,train\nfilm-1,train\nfilm-2,test"),
        (
            "s.csv",
            "Ours, 2026\r\n\r\nSet;Film\r\nTrain;film-0\r\n;\r\ntrain; film-1 \r\nTEST;film-2",
        ),
        ("s.tsv", 'Our splits\rfilm-0\ttrain\r"film-1"\ttrain\rfilm-2\ttest\r'),
        ("s.csv", "train,film-0\ntrain,film-1\ntest,film-2"),
        ("s.csv", "sep=;\nDatei;Menge\nfilm-0;train\nfilm-1;train\nfilm-2;test"),
        ("s.csv", ",video_id,split\n0,film-0,train\n1,film-1,train\n2,film-2,\uff54est"),
        ("s.json", '{"train": ["film-0"], "test ": ["film-2"], "train": ["film-1"]}'),
    ],
)
def test_files_as_people_type_them(library, name, text):
    assert split(library, text, name) == {"train": ["film-0", "film-1"], "test": ["film-2"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("film-0,train\nfilm-1\n", "line 2"),
        ("film-0,train\nFilm-0,test\n", "film-0 in both train and test"),
        ("train,test\nfilm-0,film-1\n", "film-1 is a film, not a split"),
        ("film-0,\nfilm-1,train\n", "line 1"),
        ("film-0,train\nStorm, The,test\n", "line 2 has too many cells"),
        ('film-0,train\n"film-1,train\nfilm-2,test\n', "line 2"),
        ("film-0,train\nlater,train\nLater.MKV,test\n", "in both train and test"),
        ("film-0,train\nnew/later.mkv,val\nlater,test\n", "in both val and test"),
        ("", "names no split"),
        ('{"train": "film-0"}', "not a list"),
        ("film-9,train\n", "names no film"),
    ],
)
def test_a_wrong_file_changes_nothing(library, text, cause):
    with pytest.raises((FormatError, LibraryError), match=f"splits.csv: .*{cause}"):
        split(library, text)
    assert library.splits == {}


def test_changing_a_split_needs_force(library):
    split(library, "film-0,train\n")
    assert split(library, "film-1,test\n") == {"train": ["film-0"], "test": ["film-1"]}
    with pytest.raises(LibraryError, match="--force"):
        split(library, "film-2,test\n")
    assert split(library, "film-2,test\n", force=True)["test"] == ["film-2"]
    with pytest.raises(LibraryError, match="Use one of: train, test"):
        library.films("val")


@pytest.mark.parametrize("late", ["film-3", "FILM-3", "id3"])
def test_a_missing_film_is_reported_and_joins_when_it_comes(library, caplog, late):
    split(library, f"film-0,test\n{late},test\n")
    assert "lacks 1 of the 2 films in test" in caplog.text
    assert library.missing("test") == [late]
    feature_library(library.folder, films=4, shots=2)
    assert library.missing("test") == [] and len(library.films("test")) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["Amélie;test\r\nSplit;val\r\n1917;val\r\n", '{"test": ["Amélie"], "val": ["split", 1917]}'],
)
def test_files_as_notepad_and_excel_save_them(library, text, encoding):
    for name in ("Amélie.mkv", "Split.mkv", "1917.mkv"):
        add(library, name)
    assert split(library, text, encoding=encoding) == {"test": ["Amélie"], "val": ["1917", "Split"]}


SPELLINGS = ["later", "LATER.mkv", "new/later", "new\\later.mkv", "./new/later.mkv", "id-later"]


@settings(max_examples=30)
@given(st.sampled_from(SPELLINGS), st.sampled_from(SPELLINGS), st.integers(0, 2))
def test_no_spelling_puts_a_film_in_two_splits(tmp_path_factory, first, second, arrival):
    library = feature_library(tmp_path_factory.mktemp("splits") / "library", films=2, shots=2)
    steps = [f"film-0,train\n{first},train\n", f"film-1,test\n{second},test\n"]
    steps.insert(arrival, None)
    for step in steps:
        try:
            split(library, step) if step else add(library, "new/later.mkv")
        except FormatError as error:
            assert "in both train and test" in str(error)
    assert sum("id-later" in members for members in library.splits.values()) == 1


@given(st.text('ab,;\t\n"{}[]:1 ', max_size=30) | st.text(max_size=20))
def test_any_text_is_read_or_refused_in_one_line(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any-splits.csv"
    path.write_text(text, "utf-8")
    try:
        assert read_splits(path, Names([]))
    except FormatError as error:
        assert str(error).startswith(f"{path}: ")


def test_damaged_splits_can_be_imported_again(library):
    (library.folder / "splits.json").write_text("{")
    with pytest.raises(LibraryError, match="is damaged"):
        split(library, "film-0,test\n")
    assert split(library, "film-0,test\n", force=True) == {"test": ["film-0"]}
