import pytest

from scenecol.support import batch


@pytest.fixture
def jobs(monkeypatch):
    """Do a batch's work in this process, which spares starting workers. Lists each job's name."""
    done, run = [], batch.run

    def run_here(function, items, workers, on_failure):
        done.extend([function.__name__] * len(items))
        return run(function, items, batch.Workers(batch.IN_PROCESS), on_failure)

    monkeypatch.setattr(batch, "run", run_here)
    return done
