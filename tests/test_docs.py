"""The docs' `sh` and `python` blocks run, page by page, and their links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.films import film_of_shots
from tests.platforms import posix_only

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")) for page in PAGES}
    assert not [link for page in PAGES for link in links[page] if not (page.parent / link).exists()]
    assert set(PAGES[1:]) <= {ROOT / link for link in links[PAGES[0]]}
