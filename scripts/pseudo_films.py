"""Made-up films for train_head.py, with what the labelled ones lack: short clips, compilations,
plain boundaries, and boundaries that only one modality shows.

Each maker returns embeddings, the shots' lengths in seconds, and each shot's scene.
"""

from pathlib import Path

import numpy as np

from scenecol.library.importers.feature_files import timeline_of

RATE = 25


def excerpt(films, names, random, most_shots=16):
    """A few shots of one film, which the head then has to judge without the rest."""
    name = random.choice(names)
    count = random.integers(2, most_shots)
    start = random.integers(len(films.shots[name]) - count)
    part = slice(start, start + count)
    embeddings = {key: rows[part] for key, rows in films.read(name, ("vgg19", "hue")).items()}
    seconds = [shot.duration for shot in films.shots[name][part]]
    return embeddings, seconds, np.cumsum([0, *films.truth[name]])[part]


def compilation(films, names, random):
    """Excerpts of different films, end to end."""
    names = [name for name in names if {"vgg19", "hue"} <= set(films.features[name])]
    sources = random.permutation(names)[: random.integers(2, 12)]
    embeddings, seconds, scenes = zip(*(excerpt(films, [n], random) for n in sources), strict=True)
    joined = {key: np.vstack([part[key] for part in embeddings]) for key in embeddings[0]}
    return joined, np.hstack(seconds), np.hstack([s + 1000 * n for n, s in enumerate(scenes)])


def synthetic(films, names, random):
    """Random vectors. The first modality shows every scene; the others show some, or none."""
    lengths = 2 + random.geometric(1 / random.uniform(1, 14), random.integers(1, 12))
    scenes = np.repeat(np.arange(len(lengths)), lengths)
    count, set_ups = len(scenes), random.integers(2, 5)
    angles = np.cumsum(random.integers(1, set_ups, count)) % set_ups

    def vectors(groups, strength):
        return strength * random.normal(size=(groups.max() + 1, 48))[groups]

    embeddings = {}
    for modality in range(random.choice([1, 2, 3, 3])):
        shown = 1 if modality == 0 else random.choice([0, 0, 0.5, 1])
        places = np.cumsum(random.random(len(lengths)) < shown)[scenes]
        embeddings[str(modality)] = (
            vectors(places, 1)
            + vectors(places * set_ups + angles, random.choice([0, random.uniform(0, 1.2)]))
            + vectors(np.arange(count), random.uniform(0, 1.1) ** 2)
        )
    seconds = random.uniform(1, 7) * random.lognormal(0, random.uniform(0, 0.7), count)
    return embeddings, seconds, scenes


def pseudo_film(maker, films, names, random):
    """Return embeddings, shots and boundaries."""
    embeddings, seconds, scenes = maker(films, names, random)
    stops = np.cumsum(np.ceil(np.multiply(seconds, RATE)))
    spans = np.column_stack([[0, *stops[:-1]], stops - 1])
    return embeddings, timeline_of(Path(maker.__name__), spans, RATE).shots, np.diff(scenes) != 0
