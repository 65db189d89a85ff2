"""What shots show: ImageNet's tags, and their WordNet grandparents as labels (Tong et al. 2015)."""

import difflib
import io
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from scenecol import progress
from scenecol.errors import LibraryError, UsageError
from scenecol.library.film import StoredFilm
from scenecol.support.threads import in_own_thread
from scenecol.timeline.material import KEYFRAME_SHORT_SIDE, KEYFRAMES_PER_SHOT, Material
from scenecol.timeline.segmentation import Segmentation

if TYPE_CHECKING:
    from scenecol.models.tagger import Tagger

TABLE = Path(__file__).parents[1] / "assets" / "wordnet" / "imagenet.tsv"
# A library keeps guesses under this name. Another classifier needs another name.
STORED_AS = "imagenet-tags-1"
GUESS = np.dtype([("class", np.int16), ("probability", np.float32), ("keyframe", np.int8)])
MAX_TAGS = 5
# On our footage, most tags below this are wrong.
MIN_PROBABILITY = 0.4


class Class(NamedTuple):
    tag: str
    label: str
    other_terms: list[str]


@cache
def classes() -> list[Class]:
    """ImageNet's 1,000, in the classifier's order."""
    rows = (line.split("\t") for line in TABLE.read_text("utf-8").splitlines()[1:])
    return [Class(tag, label, terms.split(";")) for _, tag, label, terms in rows]


def classes_called(word: str) -> list[int]:
    """The classes that have this tag, label, synonym or broader term, or its singular."""
    terms, word = _classes_by_term(), _plain(word)
    for form in (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)):
        if form in terms:
            return terms[form]
    alike = [term for term in terms if word in term.split()][:5]
    alike = alike or difflib.get_close_matches(word, terms) or ["dog", "vehicle", "alp"]
    raise UsageError(
        f"{word!r} is no tag, picture file or FILM@TIME. Try a tag such as {', '.join(alike)}."
    )


@cache
def _classes_by_term() -> dict[str, list[int]]:
    terms: dict[str, list[int]] = {}
    for number, (tag, label, others) in enumerate(classes()):
        for term in dict.fromkeys(map(_plain, [tag, label, *others])):
            terms.setdefault(term, []).append(number)
    return terms


def _plain(term: str) -> str:
    return " ".join(re.sub("[_-]", " ", term).casefold().split())


@cache
def _tagger(device: str | None) -> "Tagger":
    from scenecol.models.tagger import Tagger

    return Tagger(device)


@in_own_thread
def guess(material: Material, device: str | None = None) -> np.ndarray:
    """(shots, MAX_TAGS) of GUESS: the likeliest classes in any of a shot's keyframes."""
    from scenecol.models.devices import map_batches
    from scenecol.models.picture import KeyframeEncoder

    assert material.keyframes
    width, height = Image.open(io.BytesIO(material.keyframes.jpeg(0, 0))).size
    stretch = np.clip([height / width, width / height], 1, 2)
    reader = KeyframeEncoder(
        [int(KEYFRAME_SHORT_SIDE * side) for side in stretch], range(KEYFRAMES_PER_SHOT)
    )
    guesses = np.zeros((len(material.timeline.shots), MAX_TAGS), GUESS)
    tagger = _tagger(device)

    def classify(shot: int) -> np.ndarray:
        return tagger.probabilities(reader.inputs(material, [shot])[0].permute(0, 2, 3, 1).numpy())

    with progress.task("Tagging shots", len(guesses)) as advance:
        classified = map_batches(classify, range(len(guesses)), tagger.device)
        for row, probabilities in zip(guesses, classified, strict=True):
            row["class"] = np.argsort(-probabilities.max(axis=0))[:MAX_TAGS]
            row["probability"] = probabilities[:, row["class"]].max(axis=0)
            row["keyframe"] = probabilities[:, row["class"]].argmax(axis=0)
            advance(1)
    return guesses


def stored_guesses(film: StoredFilm, device: str | None = None) -> np.ndarray:
    if not film.has_picture:
        raise LibraryError(f"{film.name}: has features but no pictures to tag. Ingest its video.")
    return film.embeddings(STORED_AS, lambda: guess(film.material, device))


def with_tags(timeline: Segmentation, guesses: np.ndarray) -> Segmentation:
    shots = []
    for shot, row in zip(timeline.shots, guesses, strict=True):
        sure = [classes()[number] for number in row["class"][row["probability"] >= MIN_PROBABILITY]]
        tags, labels = dict.fromkeys(c.tag for c in sure), dict.fromkeys(c.label for c in sure)
        shots.append(replace(shot, tags=tuple(tags), labels=tuple(labels)))
    return replace(timeline, shots=tuple(shots), is_tagged=True)


class Tagging:
    """The pipeline's Stage that tags each shot."""

    needs_sound = False

    def __init__(self, device: str | None = None) -> None:
        self.device = device
        self.cache_key: str | None = f"{STORED_AS} above {MIN_PROBABILITY}"

    def prepare(self, path: Path) -> None:
        _tagger(self.device)

    def apply(self, material: Material) -> Segmentation:
        return with_tags(material.timeline, guess(material, self.device))
