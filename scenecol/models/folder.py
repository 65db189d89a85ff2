"""The files of a model. Nothing here imports torch, so that a cached result is found at once."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from scenecol.errors import FormatError, ModelError
from scenecol.models.code import code_digest
from scenecol.support.files import read_record
from scenecol.support.fingerprints import fingerprint, sampled_fingerprint

FORMAT = "scenecol.model"
VERSION = 1
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
DEFAULT_MODEL = Path(__file__).parent.parent / "assets" / "model"


def locate(folder: Path | str | None) -> Path:
    """Check that `folder` holds a model. None is the one that ships with the package."""
    found = DEFAULT_MODEL if folder is None else Path(folder)
    for name in (DESCRIPTION, WEIGHTS):
        if not (found / name).is_file():
            raise ModelError(
                f"{found}: is not a model, because it has no {name}. "
                "Give a folder that pretrain or finetune has finished writing."
            )
    return found


def describe(folder: Path | str | None) -> dict[str, Any]:
    return read_record(locate(folder) / DESCRIPTION, FORMAT, VERSION)


def model_hash(folder: Path | str | None) -> str:
    """Identify a whole model by its files, wherever they lie, and by the user's classes in it."""
    return _hash(folder, fingerprint, *map(code_digest, _users_classes(folder)))


def sampled_model_hash(folder: Path | str | None) -> str:
    """What release 0.1 knew a model by, as the runs that it began still do."""
    return _hash(folder, sampled_fingerprint)


def _hash(folder: Path | str | None, of_file: Callable[[Path], str], *more: str) -> str:
    parts = [of_file(locate(folder) / name) for name in (DESCRIPTION, WEIGHTS)]
    return hashlib.sha256("".join([*parts, *more]).encode()).hexdigest()[:24]


def _users_classes(folder: Path | str | None) -> list[type]:
    """Whoever has defined an encoder or a head has imported its base class, and torch with it."""
    encoders = getattr(sys.modules.get("scenecol.models.encoder"), "Encoder", None)
    heads = getattr(sys.modules.get("scenecol.models.heads"), "Head", None)
    found = []
    with suppress(FormatError, KeyError, TypeError, AttributeError):  # Loading says what is wrong.
        record = describe(folder)
        for base, parts in [(encoders, record["encoders"].values()), (heads, [record["head"]])]:
            found += [base.kinds.get(part["kind"]) for part in parts] if base else []
    return [kind for kind in found if kind and not kind.__module__.startswith("scenecol.")]
