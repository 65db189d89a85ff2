"""The docs' `sh` and `python` blocks run, page by page, and their links and paths exist."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.films import film_of_shots
from tests.platforms import posix_only

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
CHANGELOG = ROOT / "CHANGELOG.md"
DOCS = sorted(ROOT.glob("docs/*.md"))
PAGES = [README, *DOCS]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    (folder / "films").mkdir()
    film_of_shots(folder / "movie.mkv", (60, 80, 90, 70) * 4)
    for seed, name in enumerate(["harbour", "market", "storm"], 1):
        film_of_shots(folder / "films" / f"{name}.mkv", (30, 30, 40, 40) * 3, seed)
    return folder


@posix_only
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "sh") or blocks(p, "python")], ids=lambda p: p.name
)
def test_the_examples_run(page, films, tmp_path):
    shutil.copytree(films, tmp_path, dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, language in ((["bash", "-exc"], "sh"), ([sys.executable, "-c"], "python")):
        script = "\n".join(blocks(page, language))
        run = subprocess.run(
            [*command, script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stderr[-2000:]


def headings(page):
    """The anchors that GitHub gives to a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    titles = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each link that stays inside the repository."""
    targets = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            assert anchor in headings(target), target.name


def test_the_readme_lists_every_page():
    assert set(DOCS) <= {target for target, _ in links(README)}


def test_paths_that_the_docs_and_the_source_cite_exist():
    patterns = ["scenecol/**/*.py", "scenecol/**/*.md", "scripts/*", "configs/*/*.yaml"]
    sources = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    citations = dict.fromkeys(sources, r"\bdocs/[\w-]+\.md")
    citations |= dict.fromkeys(PAGES, r"(?<![\w/])(?:scenecol|scripts|tests|configs)/[\w/.]*\w")
    for file, pattern in citations.items():
        for cited in re.findall(pattern, file.read_text("utf-8")):
            assert (ROOT / cited).exists(), f"{file.name} cites {cited}"
