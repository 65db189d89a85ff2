"""Pretrained picture networks, named as in timm and fetched once at a fixed revision."""

import os
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from scenecol import progress
from scenecol.errors import ModelError
from scenecol.models.dinov2 import BLOCKS, Dinov2
from scenecol.models.download import download
from scenecol.models.randomness import PrivateGenerator
from scenecol.support import threads

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
REVISIONS = {
    DEFAULT_BACKBONE: "4610ca143709d58a633b6397a74412c2c3842454",
    "mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}
FOLDER_VARIABLE = "SCENECOL_BACKBONES"
WEIGHTS = "model.safetensors"


def pinned_revision(name: str) -> str:
    """Return the commit of `name` that a new model should keep to."""
    if name in REVISIONS:
        return REVISIONS[name]
    return weights_file(name, "main").parent.name  # The hub names each folder after its commit.


def weights_file(name: str, revision: str) -> Path:
    """Find a backbone's weights. The network is used only if they are not on this machine."""
    _check_name(name)
    if folder := os.environ.get(FOLDER_VARIABLE):
        supplied = Path(folder, f"{name}.safetensors")
        if supplied.is_file():
            return supplied
    import huggingface_hub as hub

    repository = f"timm/{name}"
    cached = hub.try_to_load_from_cache(repository, WEIGHTS, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        with progress.task(f"Downloading {name}, once") as advance:
            downloading = threads.in_background(partial(download, repository, WEIGHTS, revision))
            return threads.result(downloading, advance)
    except ConnectionError as error:
        url = hub.hf_hub_url(repository, WEIGHTS, revision=revision)
        raise ModelError(
            f"The backbone {name} could not be downloaded ({error}). "
            f"Run `scenecol doctor` once with a network, or save {url} as {name}.safetensors "
            f"in a folder, and set {FOLDER_VARIABLE} to that folder."
        ) from error


def create_backbone(
    name: str, size: tuple[int, int], channels: int = 3, weights: Path | None = None
) -> nn.Module:
    """Build a timm network that maps (batch, channels, *size) to (batch, dim)."""
    import timm

    _check_name(name)
    # `is_model` looks only at what comes before the dot, and not at the tag of the weights.
    has_unknown_tag = "." in name and name not in timm.list_models(include_tags=True)
    if has_unknown_tag or not timm.is_model(name):
        raise ModelError(f"timm has no network named {name}. See timm.list_pretrained().")
    options: dict[str, Any] = {"num_classes": 0, "in_chans": channels}
    if getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False):
        options["img_size"] = size
    if weights:
        options["pretrained_cfg_overlay"] = {"file": str(weights), "custom_load": False}
    return timm.create_model(name, pretrained=weights is not None, **options)


@cache
def frozen_backbone(
    name: str, revision: str, size: tuple[int, int], device: torch.device, blocks: int | None = None
) -> nn.Module:
    """Load a pretrained network, once for each process."""
    weights = weights_file(name, revision)
    try:
        if name == DEFAULT_BACKBONE:
            return Dinov2(weights, size, device, blocks or BLOCKS)
        with PrivateGenerator():
            network = create_backbone(name, size, weights=weights)
        return network.eval().requires_grad_(False).to(device)
    except (SafetensorError, KeyError) as error:
        raise ModelError(
            f"{weights}: does not hold the weights of {name}. Delete it, and it is fetched again."
        ) from error


def _check_name(name: str) -> None:
    """Allow plain timm names only: timm reads one with a prefix as a place to load from."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ModelError(f"{name!r} is not a backbone. Give a timm name, such as resnet50.a1_in1k.")
