"""`scenecol pretrain`: choose the encoders, train each, and write a whole model."""

import logging
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from scenecol import progress
from scenecol.errors import LibraryError, ModelError, OutputError
from scenecol.library.film import StoredFilm, intact
from scenecol.library.store import Library
from scenecol.models.devices import Device, memory_advice
from scenecol.models.encoder import Encoder, ImportedFeatures
from scenecol.models.model import Model
from scenecol.models.picture import TrainedBackbone
from scenecol.models.randomness import seed_torch, training_on
from scenecol.models.sound import SoundNetwork
from scenecol.support import files
from scenecol.support.threads import in_own_thread
from scenecol.train.checkpoints import DECODED, RunFolder
from scenecol.train.films import add_features_to_checksum, decoded_digest, match_modalities
from scenecol.train.pretrain.monitoring import CURVES_FILE, PAIRS_FILE
from scenecol.train.pretrain.process_group import ProcessGroup, join_process_group
from scenecol.train.pretrain.settings import Settings, Trained, load_settings
from scenecol.train.pretrain.trainer import EncoderTrainer

# With fewer shots than this, a whole network has too little to learn from.
GPU_PRESET_SHOTS = 100_000
PRODUCTS = (CURVES_FILE, PAIRS_FILE.format(modality="*"))
log = logging.getLogger("scenecol")


@in_own_thread
def pretrain(
    library: str | Path,
    out: str | Path,
    split: str | None = None,
    preset: str | Path | None = None,
    overrides: Iterable[str] = (),
    device: Device = None,
    force: bool = False,
    encoders: Mapping[str, Encoder] | None = None,
) -> Model:
    """Learn from the library's films, never their labels, and write a model to `out`.

    The same call again resumes. `encoders` replaces the ones that the settings would choose.
    """
    folder = RunFolder(files.without_dots(out), "pretraining")
    films = [film for film in intact(Library(library).films(split)) if film.shot_count > 1]
    if not films:
        raise LibraryError(f"{library}: has no film of two shots or more to learn from. Add some.")
    with join_process_group(device) as group, training_on(group.device):
        if preset is None:
            preset = _default_preset(films, group.device)
        settings = load_settings(preset, overrides)
        seed_torch(settings.seed, group.device)
        shipped = Model.load()
        encoders = encoders or _choose_encoders(shipped, films, settings)
        record = {
            "settings": asdict(settings),
            "split": split,
            "films": {film.id: film.name for film in films},
            "inputs": {name: _identify(encoder, films) for name, encoder in encoders.items()},
            DECODED: decoded_digest(films),
        }
        with folder.locked(record, force, PRODUCTS) if group.is_leader else nullcontext():
            group.barrier()
            if not folder.record_path.exists():
                raise OutputError(
                    f"{folder.path}: is not shared. Give a folder that every machine sees."
                )
            if finished := folder.finished_model():
                return finished
            trained = {
                name: _train(name, encoder, films, settings, group, folder)
                for name, encoder in encoders.items()
            }
            notes = shipped.notes | {"pretraining": record}
            model = replace(shipped.with_encoders(trained), notes=notes)
            group.barrier()
            if group.is_leader:
                folder.finish(model)
        return model


def _default_preset(films: Sequence[StoredFilm], device: torch.device) -> str:
    shots_with_keyframes = sum(film.shot_count for film in films if film.has_picture)
    if device.type == "cuda" and shots_with_keyframes >= GPU_PRESET_SHOTS:
        return "gpu"
    return "default"


def _choose_encoders(
    shipped: Model, films: Sequence[StoredFilm], settings: Settings
) -> dict[str, Encoder]:
    """Name an encoder for each modality that the model is to read."""
    of_video = {name: encoder.without_projection() for name, encoder in shipped.encoders.items()}
    of_features = _encoders_of_features(films)
    present = [name for name, encoder in of_video.items() if _films_for(encoder, films)]
    offered = [*present, *of_features]
    trains_networks = settings.train == Trained.networks

    if settings.modalities is not None:
        names = match_modalities(settings.modalities, offered, "film")
    elif trains_networks:
        names = [name for name in ("picture", "sound") if name in present] or offered
    elif present:
        # A silent library teaches nothing of sound, but the model should still hear other films.
        names = [*of_video, *of_features]
    else:
        names = offered
    if not names:
        raise LibraryError("The films have no keyframes, sound or features. Import or ingest some.")

    available = of_video | of_features
    chosen = {name: available[name] for name in names}
    if trains_networks and "picture" in chosen:
        size = (settings.size, settings.size)
        chosen["picture"] = TrainedBackbone(settings.backbone, size, pretrained=settings.pretrained)
    if trains_networks and "sound" in chosen:
        chosen["sound"] = SoundNetwork()
    return chosen


def _encoders_of_features(films: Sequence[StoredFilm]) -> dict[str, Encoder]:
    encoders: dict[str, Encoder] = {}
    for film in films:
        for name in film.features:
            if name not in encoders:
                encoders[name] = ImportedFeatures(name, film.features[name].shape[1])
    return encoders


def _films_for(encoder: Encoder, films: Sequence[StoredFilm]) -> list[StoredFilm]:
    return [film for film in films if encoder.source in film.sources]


def _identify(encoder: Encoder, films: Sequence[StoredFilm]) -> dict[str, Any]:
    """Describe an encoder and its input. A film's id does not cover its features."""
    checksum = 0
    for film in _films_for(encoder, films):
        checksum = zlib.crc32(film.id.encode(), checksum)
        checksum = add_features_to_checksum(checksum, film, [encoder])
    return {**encoder.describe(), "checksum": checksum}


def _train(
    modality: str,
    encoder: Encoder,
    films: Sequence[StoredFilm],
    settings: Settings,
    group: ProcessGroup,
    folder: RunFolder,
) -> Encoder:
    """Return the encoder, trained on those of the films that have its source, if any do."""
    films = _films_for(encoder, films)
    if not films:
        return encoder
    if group.is_leader:
        shot_count = sum(film.shot_count for film in films)
        log.info(f"Pretraining {modality} on {shot_count:,} shots of {len(films):,} films.")
    seed_torch(settings.seed, group.device)
    with (
        memory_advice("Lower batch_size or size, or share the batch among more GPUs."),
        _worker_advice(),
        nullcontext() if group.is_leader else progress.listening(progress.silent),
        torch.backends.cudnn.flags(enabled=True, benchmark=True),
    ):
        return EncoderTrainer(modality, encoder, films, settings, group, folder).train()


@contextmanager
def _worker_advice() -> Iterator[None]:
    """Turn the death of a worker that loads shots into one line."""
    try:
        yield
    except RuntimeError as error:  # Torch has no class of its own for these.
        if "DataLoader worker" in str(error) or "shared memory" in str(error):
            raise ModelError(
                "A process that reads the films died, most likely for lack of memory or of "
                "/dev/shm. Run the same command with fewer workers, such as workers=0."
            ) from error
        raise
