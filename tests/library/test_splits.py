import pytest

from scenecol import import_splits
from scenecol.errors import FormatError, LibraryError
from tests.libraries import feature_library


@pytest.fixture
def library(tmp_path):
    return feature_library(tmp_path / "library", films=3, shots=2)


def split(library, text, name="splits.csv", force=False):
    path = library.folder.parent / name
    path.write_text(text, newline="")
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
