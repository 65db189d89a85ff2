"""Measure the figures of docs/archive.md.

python scripts/study_archive.py summaries FOOTAGE OUT   frames dropped, coverage, and the sheets
python scripts/study_archive.py frames LIBRARY          whether a spoilt frame finds its shot
python scripts/study_archive.py million LIBRARY OUT     speed and recall at a million shots
"""

import io
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

import scenecol
from scenecol.media.film import Film
from scenecol.media.keyframes import clean_frames
from scenecol.media.pictures import pictures_at, to_jpeg
from scenecol.models.model import Model
from scenecol.models.picture import FrozenBackbone
from scenecol.summary.embed import embed_pictures, unit
from scenecol.summary.film import write_summary
from scenecol.summary.looks import Looks
from scenecol.support.vector_index import Index

JUDGE = "resnet18.a1_in1k"
MAX_CROP, JPEG_QUALITY = 0.06, 50
SHOTS, FILM_SHOTS, QUERIES = 1_000_000, 100, 100


def summaries(footage: Path, out: Path) -> None:
    """Coverage is the mean, over labelled shots, of the cosine from a shot's middle frame to the
    nearest frame of the summary. The judge is a network that summaries do not use."""
    judge, scores = FrozenBackbone(JUDGE, (126, 224)), []
    print("video                     frames short expanded dropped coverage  even in transitions")
    for path in sorted(footage.glob("*.mp4")):
        made = {
            density: scenecol.summarize_film(path, density) for density in ("short", "expanded")
        }
        for density, summary in made.items():
            write_summary(summary, out / density / path.stem)
        short, expanded = ([frame.frame for frame in summary.frames] for summary in made.values())
        labels = (path.with_suffix(kind) for kind in (".shots.txt", ".transnet.txt"))
        shots = np.loadtxt(next(filter(Path.exists, labels)), int, ndmin=2)
        film = Film.open(path)
        middles = np.minimum(shots.sum(axis=1) // 2, film.frame_count - 1)
        even = ((np.arange(15) + 0.5) * film.frame_count / 15).astype(int)
        numbers = np.unique([*middles, *short, *even])
        jpegs = [to_jpeg(picture) for _, picture in pictures_at(film, numbers, 224)]
        rows = embed_pictures(judge, path, len(jpegs), jpegs.__getitem__)
        cosines = rows[numbers.searchsorted(middles)] @ rows.T
        scores.append(
            [cosines[:, numbers.searchsorted(f)].max(axis=1).mean() for f in (short, even)]
        )
        astray = [f for f in {*short, *expanded} if not any(a <= f <= b for a, b in shots)]
        print(
            f"{path.stem:25} {film.frame_count:6} {len(short):5} {len(expanded):8} "
            f"{1 - len(expanded) / film.frame_count:7.2%} {scores[-1][0]:8.3f} "
            f"{scores[-1][1]:5.3f} {sorted(astray) or ''}",
            flush=True,
        )
    ours, theirs = np.transpose(scores)
    print(f"mean coverage {ours.mean():.3f}, even {theirs.mean():.3f}; {sum(ours > theirs)} better")


def frames(library: Path) -> None:
    """Look for a frame of each shot, cropped on all sides and saved as a poor JPEG."""
    searcher, random = scenecol.Searcher(library), np.random.default_rng(1)
    for where, pick in {"middle": lambda a, b: (a + b) // 2, "anywhere": random.integers}.items():
        is_own, seconds = [], []
        for film in scenecol.Library(library).films():
            numbers = pick(*clean_frames(film.timeline.shots).T)
            for shot, (_, picture) in enumerate(pictures_at(Film.open(film.source), numbers)):
                margins = random.uniform(0, MAX_CROP, 4) * np.tile(picture.size, 2)
                box = (*margins[:2], *(picture.size - margins[2:]))
                query = Image.open(io.BytesIO(to_jpeg(picture.crop(box), JPEG_QUALITY)))
                started = time.process_time()
                hits = searcher.search(query)
                seconds.append(time.process_time() - started)
                is_own.append([(hit.film.id, hit.shot) == (film.id, shot) for hit in hits])
        first, listed = np.mean(is_own, axis=0)[0], np.any(is_own, axis=1).mean()
        print(
            f"{where}: own shot first in {first:.1%} of {len(is_own)} trials, among ten in "
            f"{listed:.1%}; a query: median CPU {1000 * np.median(seconds):.0f} ms",
            flush=True,
        )


def million(library: Path, out: Path) -> None:
    """Nobody has a million shots at hand, so they are drawn around those of a real library.

    A made film has the mean of a blend of two real films. Its shots and their keyframes differ from
    it as real ones do, each by a blend of three real differences.
    """
    films = scenecol.Library(library).films()
    looks = Looks(library, films, Model.load(), None)
    real = [looks.of_shots(film) for film in films]
    means = np.array([rows.mean(axis=(0, 1)) for rows in real])
    of_shots = np.vstack([rows.mean(axis=1) - rows.mean(axis=(0, 1)) for rows in real])
    of_keyframes = np.vstack([rows - rows.mean(axis=1, keepdims=True) for rows in real])
    dim = means.shape[1]

    def made_film(seed: int) -> np.ndarray:
        random = np.random.default_rng(seed)

        def blend(differences: np.ndarray) -> np.ndarray:
            return sum(random.choice(differences, FILM_SHOTS) for _ in range(3)) / 3**0.5

        mean = np.float32(random.dirichlet([1, 1])) @ random.choice(means, 2)
        return unit(mean + blend(of_shots)[:, None] + blend(of_keyframes)).reshape(-1, dim)

    count = SHOTS // FILM_SHOTS
    queries = np.array([made_film(count + seed)[0] for seed in range(QUERIES)])
    if not out.exists():
        index = Index.empty(3 * SHOTS, dim, lambda: map(made_film, range(count)))
        exact = np.empty((SHOTS, QUERIES), np.float32)
        for seed in range(count):
            index.add(rows := made_film(seed))
            exact[seed * FILM_SHOTS :][:FILM_SHOTS] = (
                (rows @ queries.T).reshape(FILM_SHOTS, 3, -1).max(axis=1)
            )
        index.save(
            out, {"exact": [np.argpartition(-scores, 10)[:10].tolist() for scores in exact.T]}
        )
        del index
    started = time.perf_counter()
    index, record = Index.load(out)
    print(f"{out.stat().st_size / 1e9:.1f} GB, loaded in {time.perf_counter() - started:.1f} s")
    recalls, seconds = [], []
    for query, truth in zip(queries, record["exact"], strict=True):
        started = time.perf_counter(), time.process_time()
        _, rows = index.search(query, 30)
        seconds.append(np.subtract((time.perf_counter(), time.process_time()), started))
        recalls.append(np.isin(list(dict.fromkeys(rows // 3))[:10], truth).mean())
    wall, cpu = 1000 * np.transpose(seconds)
    print(
        f"recall at 10: {np.mean(recalls):.3f}; a query: median {np.median(wall):.0f} ms, "
        f"slowest {wall.max():.0f} ms, median CPU {np.median(cpu):.0f} ms"
    )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (summaries, frames, million)}
    if len(sys.argv) < 3 or sys.argv[1] not in studies:
        sys.exit(__doc__)
    studies[sys.argv[1]](*map(Path, sys.argv[2:]))
