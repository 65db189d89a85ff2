"""The files of a model. Nothing here imports torch, so that a cached result is found at once."""

import hashlib
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from scenecol.errors import FormatError, ModelError
from scenecol.models.code_digest import code_digest, is_built_in
from scenecol.support.files import read_record
from scenecol.support.fingerprints import DIGITS, fingerprint, sampled_fingerprint

FORMAT = "scenecol.model"
VERSION = 1
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
DEFAULT_MODEL = Path(__file__).parents[1] / "assets" / "model"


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
    code_digests = [code_digest(kind) for kind in _users_classes(folder)]
    return _hash([*map(fingerprint, model_files(folder)), *code_digests])


def sampled_model_hash(folder: Path | str | None) -> str:
    """What release 0.1 knew a model by, as the training runs that it began still do."""
    return _hash([*map(sampled_fingerprint, model_files(folder))])


def model_files(folder: Path | str | None) -> list[Path]:
    return [locate(folder) / DESCRIPTION, locate(folder) / WEIGHTS]


def _hash(digests: list[str]) -> str:
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:DIGITS]


def _users_classes(folder: Path | str | None) -> list[type]:
    found = []
    with suppress(FormatError, KeyError, TypeError, AttributeError):  # Loading says what is wrong.
        record = describe(folder)
        encoder_classes = _imported_kinds("scenecol.models.encoder", "Encoder")
        head_classes = _imported_kinds("scenecol.models.heads", "Head")
        found += [encoder_classes.get(encoder["kind"]) for encoder in record["encoders"].values()]
        found.append(head_classes.get(record["head"]["kind"]))
    return [kind for kind in found if kind and not is_built_in(kind)]


def _imported_kinds(module: str, base: str) -> dict[str, type]:
    """A base class's subclasses by kind. If nobody has imported it, no user has subclassed it."""
    base_class = getattr(sys.modules.get(module), base, None)
    return base_class.kinds if base_class else {}
