"""Remake the shipped model: python scripts/train_head.py SCENE_FEATURES [KEY=VALUE]...

It cross-validates the recipe by film beside a logistic baseline, calibrates the threshold on those
held-out scores, and then trains on every film but Big Buck Bunny, which is left for checks.
"""

import argparse
import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from pseudo_films import compilation, excerpt, pseudo_film, synthetic
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from scenecol.library.importers.feature_files import read_features
from scenecol.models.folder import DEFAULT_MODEL
from scenecol.models.heads import PreparedFilm
from scenecol.models.model import Model
from scenecol.models.picture import Colour, FrozenBackbone
from scenecol.models.similarity_head import TRUST_SPEED, SimilarityHead
from scenecol.models.sound import SoundStatistics
from scenecol.support.arrays import unit_length
from scenecol.train import metrics
from scenecol.train.finetune.examples import LabelledFilm
from scenecol.train.finetune.learner import HeadLearner
from scenecol.train.finetune.settings import load_settings

RECIPE = ["head=similarity", "epochs=50", "balance=0"]
PSEUDO_SHARES = {excerpt: 0.02, compilation: 0.03, synthetic: 0.05}
PSEUDO_FILMS = 150
# Scores on video run lower than on the stored features, so the threshold leans low.
F1_SLACK = 0.05
FOLDS = 4
NEVER_SHIPPED = "ovsd-big-buck-bunny"
SCORED_ON = ("vgg19", "hue")
BASELINE_WINDOWS = (1, 2, 3, 5, 8, 14)
DATASETS = {"All": "", "BBC": "bbc", "OVSD": "ovsd", "RAI": "rai"}


class Films:
    """The features, shots and labels of a folder of .npz files, each by the film's name."""

    def __init__(self, folder):
        self.features, self.shots, self.truth = {}, {}, {}
        for path in sorted(folder.glob("*.npz")):
            material, labels = read_features(path, {})
            self.features[path.stem] = dict(material.features)
            self.shots[path.stem] = material.timeline.shots
            self.truth[path.stem] = labels.boundaries
        self.scored = [name for name in self.features if SCORED_ON[0] in self.features[name]]
        names = list(dict.fromkeys([*self.scored, *self.features]))
        held_out = [names[fold::FOLDS] for fold in range(FOLDS)]
        self.folds = [([name for name in names if name not in out], out) for out in held_out]

    def read(self, name, modalities):
        return {key: rows for key, rows in self.features[name].items() if key in modalities}

    def row(self, title, scores, threshold=None):
        """For each dataset, the mean AP over its films and, given a threshold, the pooled F1."""
        cells = []
        for prefix in DATASETS.values():
            names = [name for name in self.scored if name in scores and name.startswith(prefix)]
            aps = [metrics.average_precision(self.truth[name], scores[name]) for name in names]
            cells.append(f"{100 * metrics.mean_of_films(aps):.1f}" if names else "-")
            if threshold:
                truth, found = self.pooled({name: scores[name] > threshold for name in names})
                cells[-1] += f" / {100 * metrics.f1(truth, found):.1f}"
        print("|", " | ".join([title, *cells]), "|", flush=True)

    def pooled(self, scores):
        return np.concatenate([self.truth[name] for name in scores]), np.hstack([*scores.values()])


def mix_in(learner, films, share):
    """Draw this share of each batch from `films`, without making an epoch longer."""
    learner.films = [*learner.films, *films]
    new_chances = np.full(len(films), share / len(films))
    learner.film_chances = np.append((1 - share) * learner.film_chances, new_chances)


def train(head, films, names, settings, pseudo_shares):
    def labelled(embeddings, shots, boundaries):
        return LabelledFilm(PreparedFilm.of(head, embeddings, shots), boundaries)

    examples = [labelled(films.features[n], films.shots[n], films.truth[n]) for n in names]
    learner = HeadLearner(head, examples, settings)
    random = np.random.default_rng(settings.seed)
    for maker, share in pseudo_shares.items():
        made = (pseudo_film(maker, films, names, random) for _ in range(PSEUDO_FILMS))
        mix_in(learner, [labelled(*film) for film in made], share)
    for epoch in range(settings.epochs):
        learner.train_epoch(epoch)
    return learner.head.eval()


def train_model(films, names, settings, pseudo_shares=PSEUDO_SHARES):
    """Each member of the ensemble is trained alone, on batches of its own."""
    shape = asdict(settings.similarity)
    head = SimilarityHead(**shape)
    for number in range(len(head.members)):
        own = replace(settings, seed=settings.seed + number)
        torch.manual_seed(own.seed)
        alone = SimilarityHead(**shape | {"members": 1})
        head.members[number] = train(alone, films, names, own, pseudo_shares).members[0]
    return assemble(head, names)


def assemble(head, names):
    """No labelled film has our encoders. On Big Buck Bunny the picture earns double weight."""
    head = head.with_modalities(["picture"])
    head.trust.data[0] = math.log(2) / TRUST_SPEED
    picture = FrozenBackbone(size=(42, 70), keyframes=(0, 2), blocks=8)
    encoders = {"picture": picture, "colour": Colour(), "sound": SoundStatistics()}
    return Model(encoders, head, 0.5, any_features=True, trained_on=tuple(sorted(names)))


def held_out_scores(films, models, modalities=SCORED_ON):
    return {
        name: model.score(embeddings, films.shots[name])
        for model, (_, held_out) in zip(models, films.folds, strict=True)
        for name in held_out
        if name in films.scored and (embeddings := films.read(name, modalities))
    }


def baseline_cues(rows):
    """Similarity across and within windows around each cut, ranked within the film."""
    vectors = unit_length(unit_length(rows) - unit_length(rows).mean(axis=0))
    cuts, cues = np.arange(1, len(rows)), []
    for side in BASELINE_WINDOWS:
        padded = np.pad(vectors @ vectors.T, side, constant_values=np.nan)
        maps = sliding_window_view(padded, (2 * side, 2 * side))[cuts, cuts]
        across = maps[:, :side, side:]
        within = [np.nanmean(m, (1, 2)) for m in (maps[:, :side, :side], maps[:, side:, side:])]
        mean = np.nanmean(across, (1, 2))
        cues += [mean, np.nanmax(across, (1, 2)), np.mean(within, axis=0) - mean]
    return rankdata(cues, axis=1).T / len(rows) - 0.5


def baseline_scores(films):
    """Logistic regression on the same folds. A film without hue gives VGG19 in its place."""
    cues, scores = {}, {}
    for name in films.scored:
        features = films.features[name]
        cues[name] = np.hstack(
            [baseline_cues(features.get(k, features["vgg19"])) for k in SCORED_ON]
        )
    for training, held_out in films.folds:
        known = [name for name in training if name in cues]
        truth = np.concatenate([films.truth[name] for name in known])
        regression = LogisticRegression().fit(np.vstack([cues[name] for name in known]), truth)
        scores |= {n: regression.predict_proba(cues[n])[:, 1] for n in held_out if n in cues}
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--folds", type=Path, help="keep each fold's model here, for study_head.py")
    arguments = parser.parse_intermixed_args()
    settings = load_settings(None, RECIPE + arguments.overrides)
    films = Films(arguments.features)

    models = [train_model(films, training, settings) for training, _ in films.folds]
    print("| Mean AP / F1 |", " | ".join(DATASETS), "|")
    logistic = baseline_scores(films)
    ours = held_out_scores(films, models)
    for title, scores in {"Logistic": logistic, "Ours": ours}.items():
        threshold = round(metrics.best_threshold(*films.pooled(scores), F1_SLACK), 2)
        films.row(f"{title}, threshold {threshold}", scores, threshold)

    gains = []
    for name in films.scored:
        our_ap = metrics.average_precision(films.truth[name], ours[name])
        logistic_ap = metrics.average_precision(films.truth[name], logistic[name])
        gains.append(100 * (our_ap - logistic_ap))
    low, high = metrics.bootstrap_interval(gains)
    print(f"Gain {np.mean(gains):.1f} ({low:.1f} to {high:.1f}), wins {sum(g > 0 for g in gains)}")

    def save(model, folder):
        replace(model, threshold=threshold).save(folder)

    for number, model in enumerate(models if arguments.folds else []):
        save(model, arguments.folds / str(number))
    shipped_names = [name for name in films.features if name != NEVER_SHIPPED]
    save(train_model(films, shipped_names, settings), arguments.out)


if __name__ == "__main__":
    main()
