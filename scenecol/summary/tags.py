"""What shots show: ImageNet's tags, with a broader category for each (Tong et al. 2015)."""

import difflib
import io
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from scenecol import progress
from scenecol.errors import LibraryError, UsageError
from scenecol.library.film import StoredFilm
from scenecol.support.threads import in_own_thread
from scenecol.timeline.material import KEYFRAME_SHORT_SIDE, KEYFRAMES_PER_SHOT, Material
from scenecol.timeline.segmentation import Segmentation

TABLE = Path(__file__).parents[1] / "assets" / "wordnet" / "imagenet.tsv"
# A library keeps guesses under this name. Another classifier needs another name.
STORED_AS = "imagenet-tags-1"
GUESS = np.dtype([("class", np.int16), ("probability", np.float32), ("keyframe", np.int8)])
MAX_TAGS = 5
MAX_ASPECT_RATIO = 2
MAX_SUGGESTIONS = 5
EXAMPLE_TAGS = ["dog", "vehicle", "alp"]
# On our footage, most tags below this are wrong.
MIN_PROBABILITY = 0.4


class ImageNetClass(NamedTuple):
    """`category` is the tag's grandparent in WordNet. It goes into a shot's `labels`."""

    tag: str
    category: str
    other_terms: list[str]


@cache
def classes() -> list[ImageNetClass]:
    """ImageNet's 1,000, in the classifier's order."""
    _, *lines = TABLE.read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines)
    return [ImageNetClass(tag, category, terms.split(";")) for _, tag, category, terms in rows]


def classes_called(word: str) -> list[int]:
    """The classes that have this tag, category, synonym or broader term, or its singular."""
    classes_by_term = _classes_by_term()
    word = _normalised(word)
    singulars = word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)
    for form in (word, *singulars):
        if form in classes_by_term:
            return classes_by_term[form]
    longer_terms = [term for term in classes_by_term if word in term.split()][:MAX_SUGGESTIONS]
    suggestions = longer_terms or difflib.get_close_matches(word, classes_by_term) or EXAMPLE_TAGS
    raise UsageError(
        f"{word!r} is no tag, picture file or FILM@TIME. "
        f"Try a tag such as {', '.join(suggestions)}."
    )


@cache
def _classes_by_term() -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for number, (tag, category, other_terms) in enumerate(classes()):
        for term in dict.fromkeys(map(_normalised, [tag, category, *other_terms])):
            found.setdefault(term, []).append(number)
    return found


def _normalised(term: str) -> str:
    return " ".join(re.sub("[_-]", " ", term).casefold().split())


@in_own_thread
def guess(material: Material, device: str | None = None) -> np.ndarray:
    """(shots, MAX_TAGS) of GUESS: the likeliest classes in any of a shot's keyframes."""
    from scenecol.models.devices import map_batches
    from scenecol.models.picture import KeyframeEncoder
    from scenecol.models.tagger import load_tagger

    reader = KeyframeEncoder(_input_size(material), range(KEYFRAMES_PER_SHOT))
    tagger = load_tagger(device)

    def classify(shot: int) -> np.ndarray:
        """Return (keyframes, classes) probabilities."""
        [keyframes] = reader.inputs(material, [shot])
        return tagger.probabilities(keyframes.permute(0, 2, 3, 1).numpy())

    guesses = np.zeros((len(material.timeline.shots), MAX_TAGS), GUESS)
    with progress.task("Tagging shots", len(guesses)) as advance:
        classified = map_batches(classify, range(len(guesses)), tagger.device)
        for row, probabilities in zip(guesses, classified, strict=True):
            likeliest = np.argsort(-probabilities.max(axis=0))[:MAX_TAGS]
            row["class"] = likeliest
            row["probability"] = probabilities[:, likeliest].max(axis=0)
            row["keyframe"] = probabilities[:, likeliest].argmax(axis=0)
            advance(1)
    return guesses


def _input_size(material: Material) -> list[int]:
    """Height and width in the film's own shape, so that nothing is cropped or squeezed."""
    assert material.keyframes
    width, height = Image.open(io.BytesIO(material.keyframes.jpeg(0, 0))).size
    sides = np.clip([height / width, width / height], 1, MAX_ASPECT_RATIO)
    return [int(KEYFRAME_SHORT_SIDE * side) for side in sides]


def stored_guesses(film: StoredFilm, device: str | None = None) -> np.ndarray:
    if not film.has_picture:
        raise LibraryError(f"{film.name}: has features but no pictures to tag. Ingest its video.")
    return film.embeddings(STORED_AS, lambda: guess(film.material, device))


def with_tags(timeline: Segmentation, guesses: np.ndarray) -> Segmentation:
    shots = []
    for shot, row in zip(timeline.shots, guesses, strict=True):
        is_sure = row["probability"] >= MIN_PROBABILITY
        seen = [classes()[number] for number in row["class"][is_sure]]
        tags = dict.fromkeys(each.tag for each in seen)
        categories = dict.fromkeys(each.category for each in seen)
        shots.append(replace(shot, tags=tuple(tags), labels=tuple(categories)))
    return replace(timeline, shots=tuple(shots), is_tagged=True)


class Tagging:
    """The pipeline's Stage that tags each shot."""

    needs_sound = False

    def __init__(self, device: str | None = None) -> None:
        self.device = device
        self.cache_key: str | None = f"{STORED_AS} above {MIN_PROBABILITY}"

    def prepare(self, path: Path) -> None:
        from scenecol.models.tagger import load_tagger

        load_tagger(self.device)

    def apply(self, material: Material) -> Segmentation:
        return with_tags(material.timeline, guess(material, self.device))
