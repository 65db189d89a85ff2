"""`scenecol finetune`: choose the films and the head, train it, and write a whole model."""

import logging
import math
import shutil
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scenecol import progress
from scenecol.errors import FormatError, LibraryError, UsageError
from scenecol.library.film import StoredFilm
from scenecol.library.store import Library
from scenecol.models.devices import Device, memory_advice, pick_device
from scenecol.models.encoder import Encoder, ImportedFeatures
from scenecol.models.folder import DESCRIPTION, model_hash, sampled_model_hash
from scenecol.models.heads import Head, MlpHead
from scenecol.models.model import Model
from scenecol.models.randomness import seed, training_on
from scenecol.models.similarity_head import SimilarityHead
from scenecol.support import config, files
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.train import checkpoints, metrics
from scenecol.train.evaluation import embed, labelled_films, readable
from scenecol.train.finetune.examples import LabelledFilm
from scenecol.train.finetune.settings import Settings
from scenecol.train.finetune.trainer import Fit

Fold = tuple[list[StoredFilm], list[StoredFilm]]

FOLDS = 3
# Below this many cuts, no film can be spared for validation alone.
CROSS_VALIDATE_BELOW_CUTS = 5000
# The starting threshold counts as much as this many validation boundaries.
THRESHOLD_PRIOR_BOUNDARIES = 20
log = logging.getLogger("scenecol")


@in_own_thread
def finetune(
    library: str | Path,
    out: str | Path,
    model: str | Path | None = None,
    preset: str | Path | None = None,
    overrides: Iterable[str] = (),
    device: Device = None,
    force: bool = False,
) -> Model:
    """Train the head of `model`, or of the shipped one, on the library's labels. Write it to `out`.

    The same call again resumes. `verdict` says whether the result beats the starting model.
    """
    settings = config.load(Settings, preset, overrides, command="finetune")
    out, device, store = files.without_dots(out), pick_device(device), Library(library)
    if model is not None and Path(model).resolve() == out.resolve():
        raise UsageError(f"{out}: holds the starting model. Give another --out.")
    start = Model.load(model)
    training, validation = _choose_films(store, start, settings)
    start = start.with_encoders(_choose_encoders(start, training + validation, settings))
    training, validation = readable(start, training), readable(start, validation)
    cross_validate = settings.head != "mlp" and not isinstance(start.head, MlpHead)
    folds = _folds(store, training, validation, cross_validate, settings)
    films = {film.id: film for fold in folds for part in fold for film in part}
    record = {
        "settings": asdict(settings),
        "the starting model": _starting_model(model, out),
        "the films": [[sorted(film.id for film in part) for part in fold] for fold in folds],
        "their labels and features": _checksum(start, films.values()),
        checkpoints.DECODED: checkpoints.decoded_digest(films.values()),
    }
    with (
        checkpoints.claimed(out, "finetuning", record, force),
        memory_advice("Lower batch_size, or give --device cpu."),
        one_blas_thread(),
        training_on(device),
    ):
        if (out / DESCRIPTION).exists():
            log.info(f"{out}: is already trained. Use --force to train it again.")
            return Model.load(out)
        tuned = _train(start, list(films.values()), folds, settings, device, out)
        tuned.save(out)
        shutil.rmtree(out / checkpoints.CHECKPOINTS, ignore_errors=True)
    return tuned


def verdict(model: Model) -> str:
    """Say whether what `finetune` returned beats the model that it started from."""
    result = model.notes["finetuning"]
    before, after = (round(100 * result[key], 1) for key in ("starting_ap", "ap"))
    films, seen = len(result["validation_films"]), result["seen_by_starting_model"]
    figures = f"on {films} validation film{'s' * (films != 1)}"
    if result["kept_starting_head"]:
        line = f"Training does not beat the starting model's AP, {before} {figures}, "
        line += "so its head is kept."
    else:
        outcome = "beats" if after > before else "does not beat"
        line = f"The new model {outcome} the starting model: AP {after} against {before} {figures}."
        if result["ap"] == result["ap_by_epoch"][0]:
            line += " No epoch improved on its random start, so its head is untrained."
    return line + f" The starting model was trained on {seen} of them." * bool(seen)


def _starting_model(model: str | Path | None, out: Path) -> str:
    """A run that release 0.1 began knows its starting model by samples of its files."""
    with suppress(FormatError):
        begun = files.read_record(
            out / "finetuning.json", "scenecol.finetuning", checkpoints.VERSION
        )
        if begun.get("the starting model") == (sampled := sampled_model_hash(model)):
            return sampled
    return model_hash(model)


def _choose_films(library: Library, start: Model, settings: Settings) -> Fold:
    """Return films to train on and to validate on. Those of the test split are never touched."""
    splits = library.splits
    validation = labelled_films(library, "val") if "val" in splits else []
    validation = [film for film in validation if film.id not in splits.get("test", ())]
    reserved = {*splits.get("val", ()), *splits.get("test", ())}
    training = labelled_films(library, "train" if "train" in splits else None)
    training = sorted((film for film in training if film.id not in reserved), key=lambda f: f.id)
    np.random.default_rng(settings.seed).shuffle(training)
    kept = max(math.ceil(settings.label_share * len(training)), 1 if validation else 2)
    return training[:kept], validation


def _choose_encoders(
    start: Model, films: Sequence[StoredFilm], settings: Settings
) -> dict[str, Encoder]:
    """The starting model's encoders of video, if these films have any, and of their features."""
    readers = [start.readers(film.material) for film in films]
    uses = Counter(name for encoders in readers for name in encoders)
    found = {name: encoder for encoders in readers for name, encoder in encoders.items()}
    if not found:
        return start.encoders
    if settings.modalities is not None:
        spelling = {name.casefold(): name for name in found}
        if unknown := [name for name in settings.modalities if name.casefold() not in spelling]:
            raise LibraryError(
                f"No labelled film has the modality {unknown[0]}. Choose among: {', '.join(found)}."
            )
        return {(name := spelling[typed.casefold()]): found[name] for typed in settings.modalities}
    if settings.head == "mlp":
        return {name: found[name] for name in found if 2 * uses[name] >= max(uses.values()) + 1}
    if all(isinstance(encoder, ImportedFeatures) for encoder in found.values()):
        return found
    return start.encoders | found  # Silent films must not leave the model deaf.


def _folds(
    library: Library,
    training: list[StoredFilm],
    validation: list[StoredFilm],
    cross_validate: bool,
    settings: Settings,
) -> list[Fold]:
    """Pair training films with validation films. The last pair trains the head that is kept."""
    if len(training) < (1 if validation else 2):
        raise LibraryError(
            f"{library.folder}: needs a labelled film to train on, and another to validate on, "
            "outside the test split. Add some with `scenecol import labels`."
        )
    parts = [training[fold::FOLDS] for fold in range(min(FOLDS, len(training)))]
    if validation:
        folds = [(training, validation)]
    elif cross_validate and sum(film.shot_count for film in training) < CROSS_VALIDATE_BELOW_CUTS:
        folds = [([f for f in training if f not in part], part) for part in parts] + [
            (training, [])
        ]
    else:
        held_out = math.ceil(len(training) / 5)
        folds = [(training[held_out:], training[:held_out])]
    validated = [film for _, films in folds for film in films]
    for purpose, films in {"training": folds[-1][0], "validation": validated}.items():
        if not any(film.labels and film.labels.boundaries.any() for film in films):
            raise LibraryError(
                f"{library.folder}: no {purpose} film has a scene boundary. Label more films."
            )
    return folds


def _checksum(start: Model, films: Iterable[StoredFilm]) -> int:
    """A film's id covers its pictures, but neither its labels nor its imported features."""
    checksum = 0
    imported = [e.name for e in start.encoders.values() if isinstance(e, ImportedFeatures)]
    for film in films:
        assert film.labels
        checksum = zlib.crc32(np.append(film.labels.boundaries, film.labels.partial).data, checksum)
        for name in (name for name in imported if name in film.features):
            checksum = zlib.crc32(film.features[name].data, checksum)
    return checksum


def _new_head(
    start: Model, films: Sequence[StoredFilm], settings: Settings, device: torch.device
) -> Head:
    seed(settings.seed, device)
    if settings.head == "mlp":
        dims: dict[str, int] = {}
        for film in (f for f in films if len(dims) < len(start.encoders)):
            dims |= {name: rows.shape[1] for name, rows in embed(start, film, device).items()}
        return MlpHead(dims, **asdict(settings.mlp))
    if settings.head == "similarity":
        return SimilarityHead(**asdict(settings.similarity), modalities=list(start.encoders))
    if isinstance(start.head, SimilarityHead):
        return start.head.naming(start.encoders)
    return start.head


def _train(
    start: Model,
    films: Sequence[StoredFilm],
    folds: Sequence[Fold],
    settings: Settings,
    device: torch.device,
    out: Path,
) -> Model:
    head = _new_head(start, films, settings, device).to(device)
    validation = [film for _, part in folds for film in part]
    examples, starting_scores = {}, {}
    with progress.task("Reading films", len(films)) as advance:
        for film in films:
            embeddings, shots, labels = embed(start, film, device), film.timeline.shots, film.labels
            assert labels
            if labels.partial or film in validation:
                starting_scores[film.id] = start.score(embeddings, shots)
            guesses = starting_scores[film.id] if labels.partial else None
            examples[film.id] = LabelledFilm.of(head, embeddings, shots, labels.boundaries, guesses)
            advance(1)
    log.info(f"Films to train on: {len(folds[-1][0])}. To validate on: {len(validation)}.")
    pairs = [([examples[f.id] for f in a], [examples[f.id] for f in b]) for a, b in folds]
    fit = Fit(head, pairs, settings)
    fit.run(out / checkpoints.CHECKPOINTS / "head.safetensors")

    validated = [examples[film.id] for film in validation]
    complete = np.concatenate([np.full(len(f.boundaries), f.guesses is None) for f in validated])
    threshold, boundaries = start.threshold, int(fit.truth[complete].sum())
    if boundaries:
        prior = THRESHOLD_PRIOR_BOUNDARIES if settings.head == "start" else 0
        best = metrics.best_threshold(fit.truth[complete], fit.scores[complete])
        threshold = (boundaries * best + prior * threshold) / (boundaries + prior)
    before = np.concatenate([starting_scores[film.id] for film in validation])
    result: dict[str, Any] = {
        "settings": asdict(settings),
        "training_films": sorted(film.name for film in folds[-1][0]),
        "validation_films": sorted(film.name for film in validation),
        "seen_by_starting_model": sum(start.has_seen(*film.ids, film.name) for film in validation),
        "starting_ap": metrics.average_precision(fit.truth, before),
        "ap": max(fit.history),
        "ap_by_epoch": fit.history,
        "kept_starting_head": settings.head == "start" and fit.best_epoch == 0,
    }
    inherited = start.trained_on if settings.head == "start" else ()
    return replace(
        start,
        head=fit.best.cpu().eval(),
        threshold=round(threshold, 4),
        trained_on=tuple(dict.fromkeys([*inherited, *(film.id for film in films)])),
        notes=start.notes | {"finetuning": result},
    )
