"""Check an installation, and say how to mend what is wrong."""

import importlib.metadata
import platform
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenecol import __version__
from scenecol.errors import OutputError, ScenecolError
from scenecol.pipeline.cache import results_folder
from scenecol.support import files
from scenecol.support.threads import in_own_thread

REINSTALL = "Install scenecol again, in a new virtual environment."


class Finding(NamedTuple):
    subject: str
    is_sound: bool
    detail: str


def examine(model: Path | None = None) -> Iterator[Finding]:
    """Try each part. This fetches the pretrained networks, so that later runs need no network."""
    checks: dict[str, Callable[[], str]] = {
        "scenecol": _versions,
        "decoder": _decoder,
        "device": _device,
        "FAISS": _faiss,
        "cache": _cache,
        "model": partial(_model, model),
        "tagger": _tagger,
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, in_own_thread(check)())
        except ScenecolError as error:
            yield Finding(subject, False, str(error))
        except (ImportError, OSError) as error:
            yield Finding(subject, False, f"{error}. {REINSTALL}")


def _versions() -> str:
    others = (f"{name} {importlib.metadata.version(name)}" for name in ("numpy", "torch", "timm"))
    return f"{__version__} on Python {platform.python_version()}, {', '.join(others)}"


def _decoder() -> str:
    import av

    from scenecol.media.decode import thread_count

    return f"PyAV {av.__version__} with FFmpeg {av.ffmpeg_version_info}, {thread_count()} threads"


def _device() -> str:
    import torch

    from scenecol.models.devices import pick_device, usable_gpus

    device = pick_device()
    if device.type == "cuda":
        return ", ".join(map(torch.cuda.get_device_name, usable_gpus()))
    if device.type == "cpu" and shutil.which("nvidia-smi"):
        return (
            "cpu, though NVIDIA's tools are installed. To use a GPU, install a build of torch "
            "for your card, and for the CUDA version that nvidia-smi shows."
        )
    return device.type


def _faiss() -> str:
    from scenecol.support import neighbours

    return f"{neighbours.faiss_version()}, {neighbours.gpu_count()} GPUs"


def _cache() -> str:
    folder = files.cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        files.try_writing_in(folder)
    except OSError as error:
        raise OutputError(
            f"{folder}: cannot be written ({error.strerror}). Set SCENECOL_CACHE to another folder."
        ) from error
    sizes = [path.stat().st_size for path in results_folder().glob("*.json")]
    return f"{folder}, {len(sizes)} results in {sum(sizes) / 1e6:.1f} MB; it is safe to delete"


def _model(folder: Path | None) -> str:
    from scenecol.media.mel import mel_filters
    from scenecol.models.model import Model

    mel_filters()
    model = Model.load(folder)
    model.warm_up()
    return f"{folder or 'default'}, reading {', '.join(model.encoders)}; ready for offline use"


def _tagger() -> str:
    from scenecol.models import tagger

    tagger.Tagger()
    return f"{tagger.BACKBONE}; ready for offline use"
