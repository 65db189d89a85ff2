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
from scenecol.library.importers.feature_files import timeline_of
from scenecol.models.encoder import ImportedFeatures
from scenecol.timeline.material import Material
from scenecol.train.checkpoints import RunFolder
from scenecol.train.pretrain.process_group import ProcessGroup
from scenecol.train.pretrain.settings import load_settings
from scenecol.train.pretrain.trainer import EncoderTrainer

FILMS = 1100
SHOTS = 1455
DIM = 2048


def fill(folder: Path) -> None:
    library = Library.create(folder)
    random = np.random.default_rng(0)
    pool = random.standard_normal((20 * SHOTS, DIM), np.float32).astype(np.float16)
    timeline = timeline_of(Path("synthetic"), 96 * np.arange(SHOTS)[:, None] + [0, 95], 24)
    for name in map(str, range(FILMS)):
        features = {"place": pool[random.integers(len(pool), size=SHOTS)]}
        library.add(name, Material(timeline, features=features), Path(name))


def measure(folder: Path) -> None:
    start = time.perf_counter()
    films = Library(folder).films()
    opened = time.perf_counter()
    encoder = ImportedFeatures("place", DIM)
    group = ProcessGroup(torch.device("cpu"))
    run_folder = RunFolder(folder, "pretraining")
    trainer = EncoderTrainer("place", encoder, films, load_settings(), group, run_folder)
    for number in range(trainer.rounds_per_epoch):
        trainer.round = number
        film_numbers = trainer.films_of_round()
        trainer.find_keys(trainer.load(film_numbers), film_numbers)
    assert trainer.nearest.all()
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(trainer.nearest):,} shots opened in {opened - start:.2f} s")
    print(f"keys found in {time.perf_counter() - opened:.0f} s")
    print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU seconds in all; {peak / 1e9:.1f} GB at most")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if Library.is_library(folder):
        measure(folder)
    else:
        fill(folder)
