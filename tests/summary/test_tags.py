import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.datasets import load_sample_image

import scenecol
from scenecol.cli.archive import tag as tag_command
from scenecol.errors import UsageError
from scenecol.pipeline.scan import extract
from scenecol.summary.tags import GUESS, TABLE, classes, classes_called, with_tags
from scenecol.timeline.records import from_record, to_record
from tests.films import write_film
from tests.formats.samples import shots_at
from tests.libraries import feature_library


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    """Three shots: boats on a lake, plain grey, and a temple that the network is unsure of."""
    photograph = Image.fromarray(load_sample_image("china.jpg"))
    lake, temple = (
        np.asarray(photograph.resize((336, 224), box=box)) for box in [(320, 150, 640, 363), None]
    )
    pictures = [lake] * 30 + [np.full_like(lake, 128)] * 30 + [temple] * 30
    return write_film(tmp_path_factory.mktemp("tags") / "photographs.mp4", pictures)


def test_shots_get_sure_tags_and_scenes_gather_their_labels(photographs, tmp_path):
    result = CliRunner().invoke(tag_command, [str(photographs), "-o", str(tmp_path / "a.json")])
    assert result.exit_code == 0, result.exception
    record = json.loads((tmp_path / "a.json").read_text())
    found = [(shot["tags"], shot["labels"]) for shot in record["shots"]]
    assert found == [(["boathouse"], ["outbuilding"]), ([], []), ([], [])]
    for scene in record["scenes"]:
        shots = record["shots"][scene["first_shot"] : scene["last_shot"] + 1]
        assert set(scene["labels"]) == {label for shot in shots for label in shot["labels"]}


def test_shots_have_the_key_even_if_no_tag_is_sure():
    record = to_record(with_tags(shots_at([60]), np.zeros((2, 5), GUESS)))
    assert [shot["tags"] for shot in record["shots"]] == [(), ()]
    assert to_record(from_record(record, "tags.json")) == record


def test_a_library_gives_the_same_tags_and_is_searched_by_them(photographs, tmp_path):
    library = scenecol.Library.create(tmp_path / "library")
    library.add("id", extract(photographs), Path(photographs.name))
    printed = CliRunner().invoke(tag_command, [str(library.folder), "--no-scenes", "-o", "-"])
    direct = scenecol.tag(photographs, scenes=False)
    assert not direct.scenes
    assert [tuple(shot["tags"]) for shot in json.loads(printed.stdout)["shots"]] == [
        shot.tags for shot in direct.shots
    ]
    searcher = scenecol.Searcher(library)
    for word in ("boathouse", "Boathouses", "outbuilding", "building"):
        assert [(hit.shot, hit.scene) for hit in searcher.search(word)] == [(0, 1)]
    assert searcher.search("submarine") == []


def test_a_film_without_pictures_is_told_apart(tmp_path, caplog):
    library = feature_library(tmp_path, films=1)
    assert (
        CliRunner().invoke(tag_command, [str(library.folder)], standalone_mode=False).return_value
    )
    assert "no pictures" in caplog.text


def test_labels_are_grandparents_and_broader_terms_find_their_classes():
    labels = {one.tag: one.category for one in classes()}
    assert (labels["goldfish"], labels["sports car"]) == ("cypriniform fish", "motor vehicle")
    assert classes_called("daisies") == classes_called("daisy")
    assert len(classes_called("dogs")) == 118
    assert classes_called(" Golden_Retriever") == [207]
    with pytest.raises(UsageError, match="giant panda"):
        classes_called("giant pnda")


def test_the_script_remakes_the_shipped_table(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "wordnet_table.py"))
    if not script["NOUNS"].exists():
        pytest.skip("needs WordNet: install Debian's wordnet-base")
    script["main"](tmp_path)
    for name in (TABLE.name, "LICENSE"):
        assert (tmp_path / name).read_bytes() == TABLE.with_name(name).read_bytes()


@pytest.mark.parametrize("scenes", [True, False])
def test_tags_are_cached_apart_from_plain_results(scenes, photographs, monkeypatch):
    assert not scenecol.segment(photographs).is_tagged
    first = scenecol.tag(photographs, scenes=scenes)
    assert first.shots[0].tags == ("boathouse",) and bool(first.scenes) == scenes
    monkeypatch.delattr("scenecol.pipeline.scan.scan")
    assert scenecol.tag(photographs, scenes=scenes) == first
    with pytest.raises(ImportError, match="scan"):
        scenecol.tag(photographs, scenes=scenes, cache=False)
