"""Measure what pretraining gains: the tables of docs/training-results.md.

    python scripts/study_pretraining.py DATA FOLDS WORK [keys top_k libraries footage]

DATA holds scene-features/ and footage/. FOLDS is what `train_head.py --folds` wrote: each film is
scored by a head that never saw it. WORK keeps the libraries and models, so a second run is quick.
"""

import argparse
from pathlib import Path

import numpy as np

import scenecol
from scenecol import Library
from scenecol.models.model import Model
from scenecol.pipeline.stored import embed_stored
from scenecol.support import neighbours
from scenecol.train.metrics import average_precision

SEEDS = (0, 1, 2)


def precision_at_5(embeddings, boundaries):
    """How many of a shot's five nearest in its film share its scene, by the mean cosine."""
    centred = [rows - rows.mean(axis=0) for rows in embeddings.values()]
    unit = np.hstack([rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in centred])
    nearest = neighbours.nearest(unit, unit, 6)  # At one length, the cosine ranks the same.
    others = np.array([row[row != shot][:5] for shot, row in enumerate(nearest)])
    scenes = np.cumsum([0, *boundaries])
    return (scenes[others] == scenes[:, None]).mean()


def measure(head, film, encoders):
    embeddings = {name: embed_stored(film, encoder, "cpu") for name, encoder in encoders.items()}
    truth, scores = film.labels.boundaries, head.score(embeddings, film.timeline.shots)
    return 100 * np.array([precision_at_5(embeddings, truth), average_precision(truth, scores)])


def row(title, runs):
    """Print each figure's mean over the runs, and its deviation if there are several."""
    runs = np.reshape(runs, (len(runs), -1))
    cells = [f"{x.mean():.1f}" + (f" ± {x.std(ddof=1):.1f}" if len(x) > 1 else "") for x in runs.T]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


class Studies:
    def __init__(self, data, folds, work):
        self.data, self.work = data, work
        scenecol.import_features(data / "scene-features", work / "features")
        self.library = Library(work / "features")
        self.films = self.library.films()
        self.heads = [Model.load(folder) for folder in sorted(folds.glob("[0-9]"))]
        # Settings were chosen by these films' labels alone.
        self.tuning = [film for film in self.films if "vgg19" in film.features][::2]
        self.others = [film for film in self.films if film not in self.tuning]

    def keys(self):
        """P@5 and AP on the films that no setting was chosen by, then on all."""
        groups = self.others, self.films
        row("no pretraining", [[self._score(None, films).mean(axis=0) for films in groups]])
        for keys in ("nearest", "random", "adjacent", "self"):
            models = [self._train(keys=keys, seed=seed) for seed in SEEDS]
            row(keys, [[self._score(m, films).mean(axis=0) for films in groups] for m in models])
            gains = [self._score(m, self.others) - self._score(None, self.others) for m in models]
            errors = np.mean(gains, axis=0).std(axis=0, ddof=1) / len(self.others) ** 0.5
            print("standard error of the gains over films:", errors.round(1))

    def top_k(self):
        """P@5 and AP on the tuning films."""
        row("no pretraining", [self._score(None, self.tuning).mean(axis=0)])
        for k in (1, 4, 8, 12, 16):
            row(k, [self._score(self._train(top_k=k), self.tuning).mean(axis=0)])

    def libraries(self):
        """P@5 and AP on the other films, when the library is not all the films."""
        quarters = {f"quarter-{n}": self.others[n::4] for n in range(4)}
        splits = quarters | {"tuning": self.tuning}
        self.library.set_splits({name: [f.id for f in films] for name, films in splits.items()})
        scores = [self._score(self._train(name), films) for name, films in quarters.items()]
        row("no pretraining", [self._score(None, self.others).mean(axis=0)])
        row("four at a time", [np.concatenate(scores).mean(axis=0)])
        row("only other films", [self._score(self._train("tuning"), self.others).mean(axis=0)])

    def footage(self):
        """P@5 and AP on Big Buck Bunny, from the video, under the shipped head."""
        folder, footage, shipped = self.work / "footage", self.data / "footage", Model.load()
        scenecol.ingest_films(footage, folder)
        scenecol.import_labels(footage / "big-buck-bunny.scenes.txt", folder, force=True)
        library, bunny = Library(folder), Library(folder).film("big-buck-bunny")
        allowed = [film.id for film in library.films() if not film.name.startswith("nccu")]
        library.set_splits({"with": allowed, "without": sorted(set(allowed) - {bunny.id})})

        def train(split, seed, preset=None, *words):
            out = self.work / f"footage-{preset}-{seed}"
            return scenecol.pretrain(folder, out, split, preset, [*words, f"seed={seed}"]).encoders

        def alone_and_together(encoders):
            choices = {"sound": encoders["sound"]}, shipped.encoders | encoders
            return [measure(shipped, bunny, chosen) for chosen in choices]

        row("shipped", [alone_and_together(shipped.encoders)])
        row("default preset", [alone_and_together(train("with", seed)) for seed in SEEDS])
        words = (
            "modalities=sound",
            "epochs=30",
            "batch_size=64",
            "momentum=0.95",
            "learning_rate=0.002",
        )
        networks = [train("without", seed, "gpu", *words) for seed in SEEDS]
        row("sound network", [alone_and_together(encoders) for encoders in networks])

    def _train(self, split=None, keys="nearest", top_k=8, seed=0):
        out = self.work / f"{split}-{keys}-{top_k}-{seed}"
        words = [f"keys={keys}", f"top_k={top_k}", f"seed={seed}"]
        return scenecol.pretrain(self.library.folder, out, split, None, words)

    def _score(self, model, films):
        rows = []
        for film in films:
            head = next(head for head in self.heads if film.name not in head.trained_on)
            rows.append(measure(head, film, (model or head).encoders_for(film.material)))
        return np.array(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in ("data", "folds", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("studies", nargs="*", default=["keys", "top_k", "libraries", "footage"])
    given = parser.parse_args()
    studies = Studies(given.data, given.folds, given.work)
    for study in (getattr(studies, name) for name in given.studies):
        print(f"\n{study.__doc__}")
        study()
