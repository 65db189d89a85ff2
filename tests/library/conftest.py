import pytest

from scenecol.errors import ScenecolError
from scenecol.support import batch


@pytest.fixture
def jobs(monkeypatch):
    """Do a batch's work in this process, which spares starting workers. Lists each job's name."""
    done = []

    def run(function, items, *settings):
        for item in items:
            done.append(function.__name__)
            try:
                yield batch.Result(item, function(item))
            except ScenecolError as error:
                yield batch.Result(item, error=error)

    monkeypatch.setattr(batch, "run", run)
    return done
