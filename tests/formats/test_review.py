import json
import os
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from scenecol.formats.outputs import plan, save
from scenecol.media.pictures import to_jpeg
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.selection import Selection
from scenecol.workflows.chapters import convert_chapters
from tests.films import film_of_shots, scenery
from tests.formats.samples import AWKWARD_TITLES, probed_chapters, read_marks, scenes_at, shots_at


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Five shots of 10 s, in three scenes."""
    name = "a #1 & b.mp4" if os.name == "nt" else "a #1 & <b>?.mp4"
    path = tmp_path_factory.mktemp("review") / name
    film_of_shots(path, [20] * 5, sound=False, rate=Fraction(2))
    film = shots_at([20, 40, 60, 80], 100, 2, path, scores=(0.9, 0.1, 0.45, 0.7))
    return film.select(Selection())


@pytest.fixture
def visit(browser):
    """Open a page, and fail if it throws or asks for anything but its own file and the film."""
    context, faults = browser.new_context(), []

    def visit(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on(
            "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r)
        )
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert not faults


@pytest.fixture
def page(result, visit, tmp_path):
    save(result, tmp_path / "review.html")
    return visit(tmp_path / "review.html")


def firsts(page):
    return page.eval_on_selector_all(
        ".scene", "rows => rows.map(row => +row.querySelector('.shot').dataset.shot)"
    )


def titles(page):
    return page.eval_on_selector_all(".title", "fields => fields.map(field => field.value)")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return path


def test_edits_by_mouse_survive_a_reload_and_are_embedded(page, result, program, tmp_path):
    assert firsts(page) == [0, 1, 4]
    page.hover(".shot[data-shot='3']")
    page.click(".shot[data-shot='3'] .split")
    page.click(".scene[data-shot='1'] .merge")
    page.fill(".scene[data-shot='3'] .title", "</script> 港")
    press(page, "Enter")
    page.reload()
    assert firsts(page) == [0, 3, 4]

    edited = saved(page, tmp_path / "edited.json")
    convert_chapters(result.source, edited, [str(tmp_path / "out.mkv")])
    found = probed_chapters(program("ffprobe"), tmp_path / "out.mkv")
    assert found == ([0, 30, 40], ["Scene 1", "</script> 港", "Scene 3"])
    assert [mark.frame for mark in read_marks(edited, FrameClock.of(result))] == [0, 60, 80]
    page.click("#reset")
    assert firsts(page) == [0, 1, 4]


def test_edits_by_keyboard_with_undo_and_redo(page):
    press(page, "ArrowRight", "s", "r")
    page.keyboard.type("same names")
    press(page, "Enter", "ArrowDown", "m")
    assert (firsts(page), titles(page)[-1]) == ([0, 1, 2], "same names")
    press(page, "z", "Control+z")
    assert titles(page) == ["Scene 1", "Scene 2", "Scene 3", "Scene 4"]
    press(page, "Shift+Z")
    assert titles(page)[2] == "same names"


def test_the_threshold_agrees_with_python_and_spares_decisions(page, result):
    for threshold in (0.05, 0.4, 0.8, 1):
        page.fill("#threshold", str(threshold))
        expected = result.select(Selection(threshold=threshold)).scenes
        assert firsts(page) == [scene.first_shot for scene in expected]
    page.click(".shot[data-shot='2']")
    press(page, "s", *"[" * 6)
    assert firsts(page) == [0, 1, 2]


def test_the_least_certain_cuts_come_first(page):
    times = []
    for key in ("n", "n", "Shift+N"):
        press(page, key)
        times.append(page.text_content("#cut-time"))
    assert times == ["Cut at 0:30", "Cut at 0:40", "Cut at 0:30"]


def test_the_film_plays_from_a_shot_and_each_shot_has_its_own_picture(page):
    page.dblclick(".shot[data-shot='3']")
    expect(page.locator(".shot.playing")).to_have_attribute("data-shot", "3")
    expect(page.locator(".shot img[src]")).to_have_count(5)
    assert len(set(page.eval_on_selector_all(".shot img", "all => all.map(i => i.src)"))) == 5


def test_titles_names_and_warnings_stay_text_even_without_the_film(visit, tmp_path):
    name = "<script>alert(1)<!-- {{ 1 }} \\ \"'映画.mkv"
    film = scenes_at(range(10, 100, 10), AWKWARD_TITLES, source=name)
    save(replace(film, warnings=("<img src=x onerror=alert(1)>",)), tmp_path / "review.html")
    page = visit(tmp_path / "review.html")
    expect(page.locator("#no-film")).to_be_visible()
    assert page.text_content("h1") == name
    assert page.text_content(".warning") == "<img src=x onerror=alert(1)>"
    scenes = json.loads(saved(page, tmp_path / "saved.json").read_bytes())["scenes"]
    assert [scene["title"] for scene in scenes] == AWKWARD_TITLES


def test_a_scene_shows_its_sharpest_shot_and_its_labels_after_each_edit(visit, tmp_path):
    film = scenes_at([60, 140, 230]).with_scenes([1])
    tagged = replace(film.shots[2], tags=("<b>ibex</b>",), labels=("animal",))
    film = replace(film, shots=(*film.shots[:2], tagged, film.shots[3]), is_tagged=True)
    picture = Image.fromarray(scenery(0))
    jpegs = [to_jpeg(picture.filter(ImageFilter.GaussianBlur(blur))) for blur in (9, 3, 0, 6)]
    [job] = plan([str(tmp_path / "review.html")], [(film.source, Path("film.mkv"))])
    job.write(film, lambda: jpegs)
    page = visit(tmp_path / "review.html")

    def shown():
        posters = page.eval_on_selector_all(".poster", "all => all.map(p => +p.dataset.shot)")
        return posters, page.locator(".labels").all_text_contents()

    assert shown() == ([1, 2], ["", "animal"])
    press(page, "ArrowRight", "m")
    assert shown() == ([2], ["animal"])
    assert page.text_content("#tags") == "animal, <b>ibex</b>"
    expect(page.locator(".poster img[src]")).to_have_count(1)


def test_3000_shots_load_only_the_pictures_near_the_screen(visit, tmp_path):
    scores = tuple(0.9 if cut % 20 == 19 else 0.1 for cut in range(2999))
    film = shots_at(range(50, 150_000, 50), 150_000, scores=scores).select(Selection())
    [job] = plan([str(tmp_path / "review.html")], [(film.source, Path("film.mkv"))])
    job.write(film, lambda: [to_jpeg(Image.new("RGB", (32, 18)))] * 3000)
    page = visit(tmp_path / "review.html")
    page.click("#timeline")
    expect(page.locator(".shot.selected img[src]")).to_be_in_viewport()
    assert page.locator(".scene").count() == 150
    assert page.locator(".shot img[src]").count() < 1000
