import json
import os
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image, ImageFilter, ImageOps

from scenecol import Library, Searcher, search
from scenecol.cli.archive import search as search_command
from scenecol.errors import FormatError, LibraryError, OutputError, UsageError
from scenecol.library.importers.feature_files import timeline_of
from scenecol.models.encoder import Encoder, ImportedFeatures
from scenecol.models.model import Model
from scenecol.models.picture import Colour
from scenecol.pipeline.scan import extract
from scenecol.summary.search.picture_index import INDEX
from scenecol.support.fingerprints import fingerprint
from scenecol.workflows.search import report_search
from tests.films import film_of_shots, pan
from tests.libraries import SCENE_SHOTS, feature_arrays, feature_library, full_disk, spans

NAME = "a@b i&" if os.name == "nt" else "a@b <i>&"


def add(library, path):
    return library.add(fingerprint(path), extract(path), Path(path.name))


def places(hits):
    return [(hit.film.name, hit.shot) for hit in hits]


def frame(shot, seed=0):
    return Image.fromarray(list(pan(1000 * seed + shot, 20))[-1])


@pytest.fixture(scope="module")
def other_film(tmp_path_factory):
    return film_of_shots(tmp_path_factory.mktemp("other") / "other.mp4", (30, 30), 1, sound=False)


@pytest.fixture(scope="module")
def indexed(film, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    library = Library.create(folder / "library")
    add(library, shutil.copy(film, folder / f"{NAME}.mkv"))
    search(library, frame(0))
    return library


@pytest.fixture
def library(indexed, tmp_path):
    return Library(shutil.copytree(indexed.folder, tmp_path / "library"))


def test_a_cropped_and_compressed_frame_finds_its_shot_and_each_shot_is_listed_once(
    indexed, tmp_path
):
    searcher = Searcher(indexed)
    for shot, start in enumerate([0, 2.4, 5.6, 9.2]):
        frame(shot).crop((14, 5, 310, 171)).save(tmp_path / "query.jpg", quality=40)
        hits = searcher.search(tmp_path / "query.jpg")
        assert (hits[0].shot, hits[0].start) == (shot, pytest.approx(start, abs=0.05))
        assert sorted(hit.shot for hit in hits) == [0, 1, 2, 3]
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_pictures_are_read_as_they_are_shown(indexed, tmp_path):
    searcher, exif = Searcher(indexed), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    frame(2).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif)
    ImageOps.expand(frame(2), (0, 60)).convert("RGBA").save(tmp_path / "bars@1.PNG")
    for name in ("phone.jpg", "bars@1.PNG"):
        [hit] = searcher.search(str(tmp_path / name), 1)
        assert hit.shot == 2 and hit.score > 0.95
    grey = frame(2).convert("L")
    deep = Image.fromarray(np.asarray(grey, np.uint16) * 257)
    assert searcher.search(deep) == searcher.search(grey)


def test_a_moment_is_named_by_film_or_by_any_file(indexed, film, tmp_path):
    searcher = Searcher(indexed)
    for query in (f"{NAME}@6", f"{NAME.upper()}.mkv@0:06,5", f"{film}@6s"):
        [hit] = searcher.search(query, 1)
        assert (hit.shot, hit.score) == (2, pytest.approx(1, abs=1e-3))
    assert searcher.search(f"{NAME}@{hit.start}")[0].shot == 2
    outside = film_of_shots(tmp_path / "outside.mp4", (20, 20), sound=False)
    assert searcher.search(f"{outside}@1")[0].shot == 1


def test_the_index_is_stored_and_follows_the_films(library, other_film):
    stored = (library.folder / INDEX).stat().st_ino
    assert len(search(library, frame(1, seed=1))) == 4
    assert (library.folder / INDEX).stat().st_ino == stored

    add(library, other_film)
    assert places(search(library, frame(1, seed=1), 1)) == [("other", 1)]
    assert places(search(library, frame(3), 1)) == [(NAME, 3)]
    library.retire(library.film(NAME))
    assert places(search(library, frame(1, seed=1))) == [("other", 1), ("other", 0)]


def test_the_index_follows_the_encoder(library, tmp_path):
    Model.load().with_encoders({"colour": Colour()}).save(tmp_path / "model")
    soft = frame(1).filter(ImageFilter.GaussianBlur(6))
    [before] = search(library, soft, 1)
    [by_colour] = search(library, soft, 1, model=tmp_path / "model")
    assert by_colour.shot == 1 and by_colour.score > before.score
    [after] = search(library, soft, 1)
    assert after == replace(before, film=after.film)


def test_a_damaged_index_or_a_full_disk_only_costs_time(library, caplog):
    (library.folder / INDEX).write_bytes((library.folder / INDEX).read_bytes()[:5000])
    with full_disk(20_000):
        assert search(library, frame(1))[0].shot == 1
    assert "built again next time" in caplog.text


def test_imported_features_are_searched_by_moment(tmp_path):
    library = feature_library(tmp_path, films=3)

    def expected(seeds):
        rows = np.vstack([feature_arrays(seed)["look"] for seed in seeds])
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return [(f"film-{row // 48}", row % 48) for row in np.argsort(-rows @ rows[48 + 5])[:10]]

    assert expected([0, 1, 2]) != expected([0, 1, 7])
    assert places(search(library, "film-1@11")) == expected([0, 1, 2])
    library.film("film-2").set_features("look", feature_arrays(7)["look"])
    assert places(search(library, "film-1@11")) == expected([0, 1, 7])
    for query in (frame(0), "dog"):
        with pytest.raises(LibraryError, match="FILM@TIME"):
            search(library, query)


def test_a_users_encoder_of_imported_features_decides_what_is_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(Encoder, "kinds", dict(Encoder.kinds))

    class WithoutNoise(ImportedFeatures):
        kind = "without-noise"

        def features(self, inputs):
            return inputs[:, :8]

    library = feature_library(tmp_path / "library", films=1)
    Model.load().with_encoders({"look": WithoutNoise("look", 16)}).save(tmp_path / "model")
    hits = search(library, "film-0@11", SCENE_SHOTS, model=tmp_path / "model")
    assert {hit.shot // SCENE_SHOTS for hit in hits} == {5 // SCENE_SHOTS}


def test_hits_follow_a_films_new_times(tmp_path):
    library = feature_library(tmp_path, films=1)
    assert search(library, "film-0@11")[0].start == 10
    [film] = library.films()
    film.set_timeline(timeline_of(film.source, spans(48), 50), film.relpath)
    assert search(library, "film-0@11")[0].start == 11


def test_a_library_may_mix_pictures_and_features(library):
    feature_library(library.folder, films=1)
    assert places(search(library, frame(1), 1)) == [(NAME, 1)]
    assert places(search(library, "film-0@11", 1)) == [("film-0", 5)]


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        ("missing.jpg", FormatError, "no such file"),
        ("text.png", FormatError, "cannot be read as a picture"),
        ("half.png", FormatError, "cannot be read as a picture"),
        ("nothing@3", LibraryError, "no film of"),
        (f"{NAME}@soon", UsageError, "is not a time"),
        (f"{NAME}@1:00", UsageError, "ends at 00:00:12"),
        ("zebrra", UsageError, "zebra"),
        ("", UsageError, "is no tag"),
    ],
)
def test_a_bad_query_gets_one_line(indexed, tmp_path, monkeypatch, query, error, words):
    monkeypatch.chdir(tmp_path)
    Path("text.png").write_text("no picture")
    frame(0).save("half.png")
    Path("half.png").write_bytes(Path("half.png").read_bytes()[:2000])
    with pytest.raises(error, match=words) as caught:
        search(indexed, query)
    assert "\n" not in str(caught.value)


def test_results_are_a_table_json_or_a_page(indexed, tmp_path):
    def run(*options):
        arguments = [str(indexed.folder), f"{NAME}@6", "--count", "3", *options]
        return CliRunner().invoke(search_command, arguments, catch_exceptions=False).stdout

    heading, first, *rest = run().splitlines()
    assert heading.split() == ["Film", "Start", "End", "Scene", "Score"]
    assert first.startswith(NAME) and first.endswith("1.000") and len(rest) == 2
    assert json.loads(run("-o", "-"))["hits"][0]["shot"] == 2

    page, parser, tags = tmp_path / "hits.html", HTMLParser(), []
    run("-o", str(page))
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(page.read_text())
    assert tags.count("img") == 3 and "i" not in tags
    with pytest.raises(OutputError, match="--force"):
        run("-o", str(page))
    with pytest.raises(UsageError, match=r"\.html or \.json"):
        report_search(indexed.folder, "dog", tmp_path / "hits.xml", force=False)
