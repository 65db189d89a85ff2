"""Which formats list chapters, and which keep to scenes."""

from importlib import import_module

import pytest

from scenecol.formats import table
from scenecol.formats.export import Export
from scenecol.timeline.values import Chapter
from tests.formats.samples import scenes_at, shots_at

RESULT = scenes_at([250, 500, 750], frames=1000, scores=(0.6, 0.9, 0.7))


class OwnChapters(Export):
    """Two chapters over four scenes."""

    @property
    def chapters(self):
        return [Chapter(0, 20, "Harbour"), Chapter(20, 40, "Storm")]


def render(module, export):
    return import_module(f"scenecol.formats.{module}").render(export)


def test_chapters_have_safe_titles_and_fall_back_on_shots():
    scenes = Export(scenes_at([60], ["\x07Bell", " "]))
    assert scenes.chapters == [Chapter(0, 2.4, "Bell"), Chapter(2.4, 12, "Scene 2")]
    assert [chapter.title for chapter in Export(shots_at([60])).chapters] == ["Shot 1", "Shot 2"]


@pytest.mark.parametrize("module", ["matroska", "ogm", "ffmetadata", "webvtt", "podcast", "table"])
def test_chapter_formats_list_chapters(module):
    text = render(module, OwnChapters(RESULT))
    assert "Storm" in text and "Scene 2" not in text


def test_the_table_finds_the_shots_and_the_score_of_a_chapter():
    assert table.render(OwnChapters(RESULT)).split()[-3:] == ["2", "0.90", "Storm"]


@pytest.mark.parametrize(
    "module",
    ["spreadsheet", "scenedetect", "qpfile", "vmap"]
    + [f"editors.{name}" for name in ("edl", "otio", "fcpxml", "xmeml")],
)
def test_other_formats_keep_to_scenes(module):
    assert render(module, OwnChapters(RESULT)) == render(module, Export(RESULT))
