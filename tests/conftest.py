import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.films import film_of_shots

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would every command that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENECOL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def no_wait_for_writers():
    """Every film of the tests is new, and embedding would wait to see each one stay as it is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("scenecol.media.write.unfinished.QUIET_SECONDS", 0)
        yield


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """12 s at 25 fps, with sound, cut at frames 60, 140 and 230. Copy it before changing it."""
    return film_of_shots(tmp_path_factory.mktemp("film") / "film.mkv")


@pytest.fixture(scope="session")
def data():
    """The folder that holds footage/ and scene-features/."""
    if not os.environ.get("SCENECOL_TEST_DATA"):
        pytest.skip("needs real footage: set SCENECOL_TEST_DATA")
    return Path(os.environ["SCENECOL_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def program():
    """Find an outside program, or skip the test: `program("mkvmerge")`."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on PATH")


@pytest.fixture(scope="session")
def ffmpeg(program):
    """Run ffmpeg: `ffmpeg("-i", film, copy)`. Returns the last argument."""

    def run(*arguments):
        command = [program("ffmpeg"), "-nostdin", "-v", "error", "-y", *map(str, arguments)]
        subprocess.run(command, check=True)
        return arguments[-1]

    return run


@pytest.fixture(scope="session")
def awkward(data, program, tmp_path_factory):
    """The folder that make_awkward_videos.sh fills, made once for all workers. Do not change it."""
    program("ffmpeg"), program("mkvmerge")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "awkward"
    folder = Path(os.environ.get("SCENECOL_TEST_AWKWARD", folder))
    with FileLock(f"{folder}.lock"):
        if not (folder / "folder.mkv").exists():
            subprocess.run(["bash", data.parent / "make_awkward_videos.sh", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run `scenecol ARGUMENTS...` as a user does, and check its exit status."""

    def run(*arguments, status=0, **popen):
        command = [Path(sys.executable).with_name("scenecol"), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", **popen)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail skipped tests, but the GPU's")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and "GPU" not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report
