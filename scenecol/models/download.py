"""Download a file from the Hugging Face hub, without telemetry.

The hub's client takes its settings from the environment, which belongs to the calling program.
So the download runs in a process of its own.
"""

import sys
from pathlib import Path

from scenecol.errors import ScenecolError
from scenecol.support.processes import Remote

HUB_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_SYMLINKS_WARNING": "1",
    # Windows lets few users make links, and Wine only pretends to.
    "HF_HUB_DISABLE_SYMLINKS": "1" if sys.platform == "win32" else "0",
    "HF_HUB_VERBOSITY": "error",
}


def download(repository: str, name: str, revision: str) -> Path:
    """Return the file's place in the hub's cache, or raise ConnectionError with the cause."""
    try:
        return Remote(HUB_ENVIRONMENT).call(_download, repository, name, revision)
    except ScenecolError as error:  # A program that embeds Python may be unable to start another.
        raise ConnectionError("its process stopped") from error


def _download(repository: str, name: str, revision: str) -> Path:
    import huggingface_hub as hub

    try:
        url = hub.hf_hub_url(repository, name, revision=revision)
        # Without a network this fails at once, where the download would retry for 23 s.
        hub.get_hf_file_metadata(url, token=False)
        return Path(hub.hf_hub_download(repository, name, revision=revision, token=False))
    except Exception as error:  # The hub passes on the errors of whichever HTTP client it uses.
        raise ConnectionError(type(error).__name__) from error
