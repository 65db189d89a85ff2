"""`scenecol finetune`: choose the films and the head, train it, and write a whole model."""

import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from scenecol import progress
from scenecol.errors import FormatError, UsageError
from scenecol.library.film import StoredFilm
from scenecol.library.store import Library
from scenecol.models.devices import Device, memory_advice, pick_device
from scenecol.models.encoder import Encoder
from scenecol.models.folder import model_hash, sampled_model_hash
from scenecol.models.heads import Head, MlpHead, PreparedFilm
from scenecol.models.model import Model
from scenecol.models.randomness import seed_torch, training_on
from scenecol.models.similarity_head import SimilarityHead
from scenecol.pipeline.stored import embed_film
from scenecol.support import files
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.train import metrics
from scenecol.train.checkpoints import DECODED, RunFolder
from scenecol.train.films import (
    FilmChooser,
    add_features_to_checksum,
    decoded_digest,
    match_modalities,
)
from scenecol.train.finetune.examples import LabelledFilm
from scenecol.train.finetune.folds import Fold, choose_films, make_folds, validation_films
from scenecol.train.finetune.settings import Settings, load_settings
from scenecol.train.finetune.trainer import HeadTrainer

STARTING_MODEL = "the starting model"  # A key of the run's record.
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

    The same call again resumes. The result's `notes["finetuning"]` has its validation AP, and that
    of the starting model.
    """
    settings = load_settings(preset, overrides)
    folder = RunFolder(files.without_dots(out), "finetuning")
    device = pick_device(device)
    chooser = FilmChooser(Library(library))
    if model is not None and Path(model).resolve() == folder.path.resolve():
        raise UsageError(f"{folder.path}: holds the starting model. Give another --out.")

    start = Model.load(model)
    chosen = choose_films(chooser, settings)
    start = start.with_encoders(_choose_encoders(start, chosen.films, settings))
    readable = Fold(
        chooser.readable(start, chosen.training), chooser.readable(start, chosen.validation)
    )
    involves_mlp = settings.head == MlpHead.kind or isinstance(start.head, MlpHead)
    folds = make_folds(chooser.library, readable, may_cross_validate=not involves_mlp)

    films = _distinct_films(folds)
    record = {
        "settings": settings.record(),
        STARTING_MODEL: _identify_model(model, folder),
        "the films": [[_ids(fold.training), _ids(fold.validation)] for fold in folds],
        "their labels and features": _checksum(start, films),
        DECODED: decoded_digest(films),
    }
    with (
        folder.locked(record, force),
        memory_advice("Lower batch_size, or give --device cpu."),
        one_blas_thread(),
        training_on(device),
    ):
        if finished := folder.finished_model():
            return finished
        tuned = _train(start, folds, settings, device, folder)
        folder.finish(tuned)
    return tuned


def describe_outcome(model: Model) -> str:
    """Say whether what `finetune` returned beats the model that it started from."""
    result = model.notes["finetuning"]
    before = round(100 * result["starting_ap"], 1)
    after = round(100 * result["ap"], 1)
    film_count = len(result["validation_films"])
    films = "1 validation film" if film_count == 1 else f"{film_count} validation films"
    if result["kept_starting_head"]:
        line = (
            f"Training does not beat the starting model's AP, {before} on {films}, "
            "so its head is kept."
        )
    else:
        beats = "beats" if after > before else "does not beat"
        line = f"The new model {beats} the starting model: AP {after} against {before} on {films}."
        if result["ap"] == result["ap_by_epoch"][0]:
            line += " No epoch improved on its random start, so its head is untrained."
    if seen_count := result["seen_by_starting_model"]:
        line += f" The starting model was trained on {seen_count} of them."
    return line


def _choose_encoders(
    start: Model, films: Sequence[StoredFilm], settings: Settings
) -> dict[str, Encoder]:
    """Name an encoder for each modality that the new model is to read."""
    usable: dict[str, Encoder] = {}
    film_counts: Counter[str] = Counter()
    for film in films:
        encoders = start.usable_encoders(film.material)
        usable |= encoders
        film_counts.update(encoders.keys())
    if not usable:
        return start.encoders
    if settings.modalities is not None:
        names = match_modalities(settings.modalities, usable, "labelled film")
        return {name: usable[name] for name in names}
    if settings.head == MlpHead.kind:  # Its inputs are fixed, so it leaves out rare modalities.
        half = max(film_counts.values()) / 2
        return {name: encoder for name, encoder in usable.items() if film_counts[name] > half}
    if all(encoder.source.is_imported for encoder in usable.values()):
        return usable
    return start.encoders | usable  # Training on silent films must not take the model's sound.


def _distinct_films(folds: Sequence[Fold[StoredFilm]]) -> list[StoredFilm]:
    by_id = {film.id: film for fold in folds for film in fold.films}
    return list(by_id.values())


def _ids(films: Sequence[StoredFilm]) -> list[str]:
    return sorted(film.id for film in films)


def _identify_model(model: str | Path | None, folder: RunFolder) -> str:
    """Return the starting model's hash. A run that release 0.1 began has it in an older form."""
    with suppress(FormatError):
        recorded = folder.read_record().get(STARTING_MODEL)
        if recorded == sampled_model_hash(model):
            return recorded
    return model_hash(model)


def _checksum(start: Model, films: Iterable[StoredFilm]) -> int:
    """A film's id covers its pictures, but neither its labels nor its imported features."""
    checksum = 0
    for film in films:
        labels = film.labels
        assert labels
        checksum = zlib.crc32(np.append(labels.boundaries, labels.partial).data, checksum)
        checksum = add_features_to_checksum(checksum, film, start.encoders.values())
    return checksum


def _train(
    start: Model,
    folds: Sequence[Fold[StoredFilm]],
    settings: Settings,
    device: torch.device,
    folder: RunFolder,
) -> Model:
    """Return `start` with the trained head, its threshold, and notes on how it did."""
    films = _distinct_films(folds)
    training = folds[-1].training
    validation = validation_films(folds)
    head = _initial_head(start, films, settings, device).to(device)
    labelled_folds, starting_scores = _read_folds(start, head, folds, device)

    log.info(f"Films to train on: {len(training)}. To validate on: {len(validation)}.")
    trainer = HeadTrainer(head, labelled_folds, settings)
    trainer.train(folder.checkpoint_path("head"))

    result = {
        "settings": settings.record(),
        "training_films": sorted(film.name for film in training),
        "validation_films": sorted(film.name for film in validation),
        "seen_by_starting_model": sum(start.has_seen(*film.ids, film.name) for film in validation),
        "starting_ap": metrics.average_precision(trainer.truth, starting_scores),
        "ap": max(trainer.ap_by_epoch),
        "ap_by_epoch": trainer.ap_by_epoch,
        "kept_starting_head": settings.continues_head and trainer.best_epoch == 0,
    }
    trained_on = [film.id for film in films]
    if settings.continues_head:
        trained_on = [*start.trained_on, *trained_on]
    return replace(
        start,
        head=trainer.best_head.cpu().eval(),
        threshold=round(_choose_threshold(trainer, start.threshold), ndigits=4),
        trained_on=tuple(dict.fromkeys(trained_on)),
        notes=start.notes | {"finetuning": result},
    )


def _initial_head(
    start: Model, films: Sequence[StoredFilm], settings: Settings, device: torch.device
) -> Head:
    seed_torch(settings.seed, device)
    if settings.continues_head:
        head = start.head
    else:
        arguments = settings.head_arguments
        if settings.head_takes_dims:
            arguments["dims"] = _embedding_widths(start, films, device)
        try:
            head = Head.kinds[settings.head](**arguments)
        except (TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise UsageError(
                f"The head {settings.head} cannot be built ({cause}). "
                "Change head_settings, and give --force."
            ) from error
    if isinstance(head, SimilarityHead):
        return head.with_modalities(start.encoders)
    return head


def _embedding_widths(
    start: Model, films: Sequence[StoredFilm], device: torch.device
) -> dict[str, int]:
    widths: dict[str, int] = {}
    for film in films:
        embeddings = embed_film(film, start.encoders_for(film.material), device)
        widths |= {name: rows.shape[1] for name, rows in embeddings.items()}
        if len(widths) == len(start.encoders):
            break
    return widths


def _read_folds(
    start: Model, head: Head, folds: Sequence[Fold[StoredFilm]], device: torch.device
) -> tuple[list[Fold[LabelledFilm]], np.ndarray]:
    """Prepare each film for `head`. Also return the starting model's scores for validation."""
    films = _distinct_films(folds)
    validation = validation_films(folds)
    labelled, starting_scores = {}, {}
    with progress.task("Reading films", len(films)) as advance:
        for film in films:
            material = film.material
            embeddings = embed_film(film, start.encoders_for(material), device)
            shots = material.timeline.shots
            labels = film.labels
            assert labels
            if labels.partial or film in validation:
                starting_scores[film.id] = start.score(embeddings, shots)
            guesses = starting_scores[film.id] if labels.partial else None
            prepared = PreparedFilm.of(head, embeddings, shots)
            labelled[film.id] = LabelledFilm(prepared, labels.boundaries, guesses)
            advance(1)

    def look_up(stored: Sequence[StoredFilm]) -> list[LabelledFilm]:
        return [labelled[film.id] for film in stored]

    labelled_folds = [Fold(look_up(fold.training), look_up(fold.validation)) for fold in folds]
    return labelled_folds, np.concatenate([starting_scores[film.id] for film in validation])


def _choose_threshold(trainer: HeadTrainer, starting_threshold: float) -> float:
    """Take the best on the fully labelled validation films, drawn towards the starting one."""
    films = validation_films(trainer.folds)
    cut_counts = [len(film.boundaries) for film in films]
    is_known = np.repeat([film.is_fully_labelled for film in films], cut_counts)
    truth = trainer.truth[is_known]
    boundary_count = int(truth.sum())
    if not boundary_count:
        return starting_threshold
    best = metrics.best_threshold(truth, trainer.best_scores[is_known])
    prior_count = THRESHOLD_PRIOR_BOUNDARIES if trainer.settings.continues_head else 0
    total = boundary_count * best + prior_count * starting_threshold
    return total / (boundary_count + prior_count)
