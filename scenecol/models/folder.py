"""The files of a model. Nothing here imports torch, so that a cached result is found at once."""

import hashlib
from pathlib import Path
from typing import Any

from scenecol.errors import ModelError
from scenecol.files import read_record
from scenecol.fingerprints import fingerprint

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
    """Identify a whole model by its files, wherever they lie."""
    parts = (fingerprint(locate(folder) / name) for name in (DESCRIPTION, WEIGHTS))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:24]
