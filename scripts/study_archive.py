"""Measure the figures of summaries and search in docs/accuracy.md and docs/benchmarks.md.

python scripts/study_archive.py summaries FOOTAGE OUT   frames dropped, coverage, and the sheets
python scripts/study_archive.py frames LIBRARY          whether a cropped frame finds its shot
python scripts/study_archive.py million LIBRARY OUT     speed and recall at a million shots
"""

import io
import sys
import time
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

import scenecol
from scenecol.media.film import Film
from scenecol.media.keyframes import clean_frames
from scenecol.media.pictures import pictures_at, to_jpeg
from scenecol.models.model import Model
from scenecol.models.picture import FrozenBackbone
from scenecol.summary.frames.folder import write_summary
from scenecol.summary.picture_vectors import embed_pictures
from scenecol.summary.search.vectors import ShotVectors
from scenecol.support.arrays import unit_length
from scenecol.support.vector_index import empty_index, load_index, save_index
from scenecol.timeline.material import KEYFRAME_SHORT_SIDE, KEYFRAMES_PER_SHOT

JUDGE = "resnet18.a1_in1k"
JUDGE_SIZE = (126, 224)
EVEN_FRAMES = 15
MAX_CROP_SHARE = 0.06
JPEG_QUALITY = 50
SHOTS = 1_000_000
FILM_SHOTS = 100
QUERIES = 100
HITS = 10


def summaries(footage: Path, out: Path) -> None:
    """Write each video's summaries, and compare the short one's coverage with even spacing's."""
    scores = []
    print("video                     frames short expanded dropped coverage  even in transitions")
    for path in sorted(footage.glob("*.mp4")):
        short = summary_frames(path, "short", out)
        expanded = summary_frames(path, "expanded", out)
        shot_lists = (path.with_suffix(kind) for kind in (".shots.txt", ".transnet.txt"))
        shots = np.loadtxt(next(filter(Path.exists, shot_lists)), int, ndmin=2)
        film = Film.open(path)
        even = ((np.arange(EVEN_FRAMES) + 0.5) * film.frame_count / EVEN_FRAMES).astype(int)
        of_short, of_even = coverages(film, shots, [short, even.tolist()])
        scores.append((of_short, of_even))
        in_transitions = [
            frame
            for frame in sorted({*short, *expanded})
            if not any(first <= frame <= last for first, last in shots)
        ]
        print(
            f"{path.stem:25} {film.frame_count:6} {len(short):5} {len(expanded):8} "
            f"{1 - len(expanded) / film.frame_count:7.2%} {of_short:8.3f} "
            f"{of_even:5.3f} {in_transitions or ''}",
            flush=True,
        )
    ours, theirs = np.transpose(scores)
    print(f"mean coverage {ours.mean():.3f}, even {theirs.mean():.3f}; {sum(ours > theirs)} better")


def summary_frames(path: Path, density: str, out: Path) -> list[int]:
    summary = scenecol.summarize_film(path, density)
    write_summary(summary, out / density / path.stem)
    return [frame.frame for frame in summary.frames]


def coverages(film: Film, shots: np.ndarray, choices: list[list[int]]) -> list[float]:
    """For each choice of frames, the mean cosine from a shot's middle to the nearest chosen frame.

    The judge is a network that summaries do not use.
    """
    middles = np.minimum(shots.sum(axis=1) // 2, film.frame_count - 1)
    numbers = np.unique([*middles, *chain(*choices)])
    jpegs = [to_jpeg(picture) for _, picture in pictures_at(film, numbers, KEYFRAME_SHORT_SIDE)]
    judge = FrozenBackbone(JUDGE, JUDGE_SIZE)
    vectors = embed_pictures(judge, film.path, len(jpegs), jpegs.__getitem__)
    cosines = vectors[numbers.searchsorted(middles)] @ vectors.T
    return [cosines[:, numbers.searchsorted(chosen)].max(axis=1).mean() for chosen in choices]


def frames(library: Path) -> None:
    """Look for a frame of each shot, cropped on all sides and saved as a poor JPEG."""
    searcher = scenecol.Searcher(library)
    random = np.random.default_rng(1)
    pickers = {"middle": lambda first, stop: (first + stop) // 2, "anywhere": random.integers}
    for where, pick in pickers.items():
        is_own, seconds = [], []
        for film in scenecol.Library(library).films():
            numbers = pick(*clean_frames(film.timeline.shots).T)
            for shot, (_, picture) in enumerate(pictures_at(Film.open(film.source), numbers)):
                query = degraded(picture, random)
                started = time.process_time()
                hits = searcher.search(query, HITS)
                seconds.append(time.process_time() - started)
                is_own.append([(hit.film.id, hit.shot) == (film.id, shot) for hit in hits])
        first = np.mean(is_own, axis=0)[0]
        listed = np.any(is_own, axis=1).mean()
        print(
            f"{where}: own shot first in {first:.1%} of {len(is_own)} trials, among ten in "
            f"{listed:.1%}; a query: median CPU {1000 * np.median(seconds):.0f} ms",
            flush=True,
        )


def degraded(picture: Image.Image, random: np.random.Generator) -> Image.Image:
    left, top, right, bottom = random.uniform(0, MAX_CROP_SHARE, 4) * np.tile(picture.size, 2)
    cropped = picture.crop((left, top, picture.width - right, picture.height - bottom))
    return Image.open(io.BytesIO(to_jpeg(cropped, JPEG_QUALITY)))


def million(library: Path, out: Path) -> None:
    """Nobody has a million shots at hand, so they are drawn around those of a real library.

    A made film has the mean of a blend of two real films. Its shots and their keyframes differ from
    it as real ones do, each by a blend of three real differences.
    """
    films = scenecol.Library(library).films()
    vectors = ShotVectors(films, Model.load(), None)
    real = [vectors.of_shots(film) for film in films]
    means = np.array([rows.mean(axis=(0, 1)) for rows in real])
    of_shots = np.vstack([rows.mean(axis=1) - rows.mean(axis=(0, 1)) for rows in real])
    of_keyframes = np.vstack([rows - rows.mean(axis=1, keepdims=True) for rows in real])
    dim = means.shape[1]

    def made_film(seed: int) -> np.ndarray:
        random = np.random.default_rng(seed)

        def blend(differences: np.ndarray) -> np.ndarray:
            return sum(random.choice(differences, FILM_SHOTS) for _ in range(3)) / 3**0.5

        mean = np.float32(random.dirichlet([1, 1])) @ random.choice(means, 2)
        keyframes = mean + blend(of_shots)[:, None] + blend(of_keyframes)
        return unit_length(keyframes).reshape(-1, dim)

    count = SHOTS // FILM_SHOTS
    queries = np.array([made_film(count + seed)[0] for seed in range(QUERIES)])
    if not out.exists():
        row_count = KEYFRAMES_PER_SHOT * SHOTS
        index = empty_index(row_count, dim, lambda: map(made_film, range(count)))
        exact = np.empty((count, FILM_SHOTS, QUERIES), np.float32)
        for seed in range(count):
            rows = made_film(seed)
            index.add(rows)
            cosines = (rows @ queries.T).reshape(FILM_SHOTS, KEYFRAMES_PER_SHOT, QUERIES)
            exact[seed] = cosines.max(axis=1)
        by_query = exact.reshape(SHOTS, QUERIES).T
        best_shots = [np.argpartition(-cosines, HITS)[:HITS].tolist() for cosines in by_query]
        save_index(index, out, {"exact": best_shots})
        del index
    started = time.perf_counter()
    index, record = load_index(out)
    print(f"{out.stat().st_size / 1e9:.1f} GB, loaded in {time.perf_counter() - started:.1f} s")
    recalls, seconds = [], []
    for query, truth in zip(queries, record["exact"], strict=True):
        started = time.perf_counter(), time.process_time()
        _, rows = index.search(query, KEYFRAMES_PER_SHOT * HITS)
        seconds.append(np.subtract((time.perf_counter(), time.process_time()), started))
        shots = list(dict.fromkeys(rows // KEYFRAMES_PER_SHOT))
        recalls.append(np.isin(shots[:HITS], truth).mean())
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
