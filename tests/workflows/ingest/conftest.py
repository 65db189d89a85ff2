import pytest

from scenecol.support import batch
from tests.libraries import LOOK, Archive, settled, small_film


@pytest.fixture
def jobs(monkeypatch):
    """Do a batch's work in this process, which spares starting workers. Lists each job's name."""
    done, run = [], batch.run

    def run_here(function, items, workers, on_failure):
        done.extend([function.__name__] * len(items))
        return run(function, items, batch.Workers(batch.IN_PROCESS), on_failure)

    monkeypatch.setattr(batch, "run", run_here)
    return done


@pytest.fixture
def archive(tmp_path, jobs):
    """`movie` is cut at 1.2, 2.8 and 4 s. It has a label at 2.8 s, features and a split."""
    archive = Archive(tmp_path)
    settled(small_film(archive.path))
    archive.ingest()
    archive.label()
    archive.library.film("movie").set_features("look", LOOK)
    jobs.clear()
    return archive
