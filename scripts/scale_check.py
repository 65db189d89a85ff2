"""Time opening a synthetic library of MovieNet's size, and finding every shot's keys.

    python scripts/scale_check.py FOLDER

The first run fills FOLDER, with 6.6 GB. Run it again to measure.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import torch

from scenecol import Library
from scenecol.library.importers.features import timeline_of
from scenecol.models.encoder import ImportedFeatures
from scenecol.support import config
from scenecol.timeline.material import Material
from scenecol.train.pretrain.settings import Settings
from scenecol.train.pretrain.team import Team
from scenecol.train.pretrain.trainer import Trainer

FILMS, SHOTS, DIM = 1100, 1455, 2048


def fill(folder: Path) -> None:
    library, random = Library.create(folder), np.random.default_rng(0)
    pool = random.standard_normal((20 * SHOTS, DIM), np.float32).astype(np.float16)
    timeline = timeline_of(Path("synthetic"), 96 * np.arange(SHOTS)[:, None] + [0, 95], 24)
    for name in map(str, range(FILMS)):
        features = {"place": pool[random.integers(len(pool), size=SHOTS)]}
        library.add(name, Material(timeline, features=features), Path(name))


def measure(folder: Path) -> None:
    start = time.perf_counter()
    films = Library(folder).films()
    opened = time.perf_counter()
    settings = config.load(Settings, command="pretrain")
    encoder, team = ImportedFeatures("place", DIM), Team(torch.device("cpu"))
    trainer = Trainer("place", encoder, films, settings, team, folder)
    for number in range(trainer.rounds):
        trainer.round = number
        trainer.find_keys(trainer.load(trainer.members()), trainer.members())
    assert trainer.nearest.all()
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(trainer.nearest):,} shots opened in {opened - start:.2f} s")
    print(f"keys found in {time.perf_counter() - opened:.0f} s")
    print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU seconds in all; {peak / 1e9:.1f} GB at most")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    measure(folder) if Library.is_library(folder) else fill(folder)
