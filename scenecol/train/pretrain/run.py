"""`scenecol pretrain`: choose the encoders, train each, and write a whole model."""

import logging
import shutil
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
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
from scenecol.models.folder import DESCRIPTION
from scenecol.models.model import Model
from scenecol.models.picture import TrainedBackbone
from scenecol.models.randomness import seed, training_on
from scenecol.models.sound_network import SoundNetwork
from scenecol.support import config, files
from scenecol.support.threads import in_own_thread
from scenecol.timeline.material import LOG_MEL
from scenecol.train.checkpoints import CHECKPOINTS, DECODED, claimed, decoded_digest
from scenecol.train.pretrain import report
from scenecol.train.pretrain.settings import Settings, Trained
from scenecol.train.pretrain.team import Team, assemble
from scenecol.train.pretrain.trainer import Trainer

RUN = "pretraining"
# With fewer shots than this, a whole network has too little to learn from.
GPU_PRESET_SHOTS = 100_000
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
    out = files.without_dots(out)
    films = [film for film in intact(Library(library).films(split)) if film.shot_count > 1]
    if not films:
        raise LibraryError(f"{library}: has no film of two shots or more to learn from. Add some.")
    with assemble(device) as team, training_on(team.device):
        pictured = sum(film.shot_count for film in films if film.has_picture)
        if preset is None and team.device.type == "cuda" and pictured >= GPU_PRESET_SHOTS:
            preset = "gpu"
        settings = config.load(Settings, preset, overrides, command="pretrain")
        seed(settings.seed, team.device)
        base = Model.load()
        encoders = dict(encoders or _choose_encoders(base, films, settings))
        readable = {name: _films_for(encoder, films) for name, encoder in encoders.items()}
        record = {
            "settings": asdict(settings),
            "split": split,
            "films": {film.id: film.name for film in films},
            "inputs": {name: _identify(encoders[name], readable[name]) for name in encoders},
            DECODED: decoded_digest(films),
        }
        products = [report.CURVES, report.PAIRS.format("*")]
        with claimed(out, RUN, record, force, products) if team.leads else nullcontext():
            team.meet()
            if not (out / f"{RUN}.json").exists():
                raise OutputError(f"{out}: is not shared. Give a folder that every machine sees.")
            if (out / DESCRIPTION).exists():
                log.info(f"{out}: is already trained. Use --force to train it again.")
                return Model.load(out)
            for name in (name for name in encoders if readable[name]):
                encoders[name] = _train(name, encoders[name], readable[name], settings, team, out)
            model = replace(
                base.with_encoders(encoders), notes=base.notes | {"pretraining": record}
            )
            team.meet()
            if team.leads:
                model.save(out)
                shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
        return model


def _train(
    name: str, encoder: Encoder, films: list[StoredFilm], settings: Settings, team: Team, out: Path
) -> Encoder:
    seed(settings.seed, team.device)
    with (
        memory_advice("Lower batch_size or size, or share the batch among more GPUs."),
        nullcontext() if team.leads else progress.listening(progress.silent),
        torch.backends.cudnn.flags(enabled=True, benchmark=True),
    ):
        if team.leads:
            shots = sum(film.shot_count for film in films)
            log.info(f"Pretraining {name} on {shots:,} shots of {len(films):,} films.")
        try:
            return Trainer(name, encoder, films, settings, team, out).train()
        except RuntimeError as error:  # Torch has no class of its own for these.
            if "DataLoader worker" not in str(error) and "shared memory" not in str(error):
                raise
            raise ModelError(
                "A process that reads the films died, most likely for lack of memory or of "
                "/dev/shm. Run the same command with fewer workers, such as workers=0."
            ) from error


def _choose_encoders(
    base: Model, films: Sequence[StoredFilm], settings: Settings
) -> dict[str, Encoder]:
    """Name an encoder for each modality that the model is to read."""
    own = {name: e.without_projection() for name, e in base.encoders.items()}
    present = [name for name, encoder in own.items() if _films_for(encoder, films)]
    imported: dict[str, Encoder] = {}
    for film in films:
        for name in (name for name in film.features if name not in imported):
            imported[name] = ImportedFeatures(name, film.features[name].shape[1])
    offered = [*present, *imported]

    if settings.modalities is not None:
        spelling = {name.casefold(): name for name in offered}
        if unknown := [name for name in settings.modalities if name.casefold() not in spelling]:
            raise LibraryError(
                f"No film has the modality {unknown[0]}. Choose among: {', '.join(offered)}."
            )
        names = [spelling[name.casefold()] for name in settings.modalities]
    elif settings.train == Trained.networks:
        names = [name for name in ("picture", "sound") if name in present] or offered
    else:
        # A silent library teaches nothing of sound, but the model should still hear other films.
        names = [*own, *imported] if present else offered
    if not names:
        raise LibraryError("The films have no keyframes, sound or features. Import or ingest some.")

    chosen = {name: (own | imported)[name] for name in names}
    if settings.train == Trained.networks and "picture" in chosen:
        size = (settings.size, settings.size)
        chosen["picture"] = TrainedBackbone(settings.backbone, size, pretrained=settings.pretrained)
    if settings.train == Trained.networks and "sound" in chosen:
        chosen["sound"] = SoundNetwork()
    return chosen


def _films_for(encoder: Encoder, films: Sequence[StoredFilm]) -> list[StoredFilm]:
    if isinstance(encoder, ImportedFeatures):
        return [film for film in films if encoder.name in film.features]
    needs_sound = encoder.source == LOG_MEL
    return [film for film in films if (film.has_sound if needs_sound else film.has_picture)]


def _identify(encoder: Encoder, films: Sequence[StoredFilm]) -> dict[str, Any]:
    """Describe an encoder and its input. A film's id does not cover its features."""
    checksum = 0
    for film in films:
        checksum = zlib.crc32(film.id.encode(), checksum)
        if isinstance(encoder, ImportedFeatures):
            checksum = zlib.crc32(film.features[encoder.name].data, checksum)
    return {**encoder.describe(), "checksum": checksum}
