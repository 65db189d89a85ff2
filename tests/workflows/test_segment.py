import os
import shutil

import pytest

from scenecol import Library, Segmenter, Selection, ingest_films
from scenecol.errors import UsageError
from scenecol.formats.writing import OutputOptions
from scenecol.media.chapters import has_chapters, read_chapters
from scenecol.models.encoder import ImportedFeatures
from scenecol.models.model import Model
from scenecol.support.batch import IN_PROCESS, Workers
from scenecol.workflows.results import Request
from scenecol.workflows.segment import write_scenes
from scenecol.workflows.shots import write_shots
from tests.films import film_of_shots
from tests.libraries import feature_library


@pytest.fixture
def library(tmp_path):
    return feature_library(tmp_path / "library", films=2)


def test_a_film_that_lacks_the_models_modality_stops_no_other(library, tmp_path, caplog):
    second = library.film("film-1")
    second.set_features("place", second.features["look"])
    model = Model.load().with_encoders({"place": ImportedFeatures("place", 16)})
    outputs = [f"{tmp_path}/{{name}}.json"]
    assert write_scenes(Request([library.folder], outputs), Segmenter(model), Selection()) == 1
    assert "film-0: the model reads the imported features 'place'" in caplog.text
    assert [path.name for path in tmp_path.glob("*.json")] == ["film-1.json"]


def test_a_library_is_not_passed_off_as_another_detectors_work(library):
    request = Request([library.folder])
    assert write_shots(request, "learned", cache=False) == 0
    with pytest.raises(UsageError, match="is a library"):
        write_shots(request, "pixel", cache=False)
    for option in ({"detector": "pixel"}, {"shots": "list.txt"}):
        with pytest.raises(UsageError, match="is a library"):
            write_scenes(request, Segmenter(), Selection(), **option)


@pytest.fixture
def ingested(film, tmp_path):
    (tmp_path / "card/day").mkdir(parents=True)
    path = shutil.copy(film, tmp_path / "card/day/a.mkv")
    ingest_films(tmp_path / "card", tmp_path / "library", workers=1)
    return path, tmp_path / "library"


def embed_shots(library, *specs, exclude=(), **options):
    outputs = OutputOptions(in_place=not specs, **options)
    return write_shots(
        Request([library], specs, outputs, exclude, Workers(IN_PROCESS)), cache=False
    )


def test_stored_chapters_go_only_into_their_own_film(ingested, tmp_path, caplog):
    path, library = ingested
    other = film_of_shots(path, (100, 200), seed=1).read_bytes()
    assert embed_shots(library) == embed_shots(library, f"{tmp_path}/copy.mp4") == 1
    assert "holds other pictures" in caplog.text
    assert path.read_bytes() == other and not (tmp_path / "copy.mp4").exists()

    ingest_films(path, library, workers=1)  # Now the library has both, with one path.
    assert embed_shots(library, replace_chapters=True) == 1
    assert [round(c.start) for c in read_chapters(path)] == [0, 4]


def test_a_film_is_still_its_own_once_it_has_chapters(ingested):
    path, library = ingested
    assert embed_shots(library) == embed_shots(library, replace_chapters=True) == 0
    assert len(read_chapters(path)) == 4


def test_a_librarys_films_are_left_out_as_a_folders_are(ingested):
    path, library = ingested
    assert embed_shots(library, exclude=["day"]) == 0
    (path.parent / ".ignore").touch()
    assert embed_shots(library) == 1
    assert not has_chapters(path)


def test_a_damaged_record_fails_only_its_film(library, tmp_path):
    os.truncate(Library(library).film("film-0").folder / "film.json", 10)
    assert embed_shots(library.folder, f"{tmp_path}/{{name}}.csv") == 1
    assert [path.name for path in tmp_path.glob("*.csv")] == ["film-1.csv"]
