"""ImageNet tags: what a pretrained classifier sees in a picture."""

from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load_file
from timm.data import ImageNetInfo
from torch.nn import functional

from scenecol.models import backbones
from scenecol.models.devices import Device, memory_advice, pick_device
from scenecol.models.picture import standardise

BACKBONE = "mobilenetv3_large_100.ra_in1k"
TRAINED_SIZE = (224, 224)
BATCH = 8


@dataclass(frozen=True, slots=True)
class Tag:
    """One of ImageNet's 1,000 classes. `synset` is its WordNet 3.0 id, such as n01443537."""

    name: str
    synset: str
    probability: float


class Tagger:
    """Takes (pictures, height, width, 3) uint8 RGB, of any size. It sees best near TRAINED_SIZE."""

    def __init__(self, device: Device = None) -> None:
        self._device, revision = pick_device(device), backbones.pin(BACKBONE)
        self._network = backbones.frozen_backbone(BACKBONE, revision, TRAINED_SIZE, self._device)
        weights = load_file(backbones.weights_file(BACKBONE, revision))
        self._classifier = weights["classifier.weight"], weights["classifier.bias"]
        self._classes = ImageNetInfo("imagenet-1k")

    def tags(self, pictures: np.ndarray, count: int = 5) -> list[list[Tag]]:
        """Each picture's likeliest tags, best first."""
        return [self.top(row, count) for row in self.probabilities(pictures)]

    @torch.inference_mode()
    def probabilities(self, pictures: np.ndarray) -> np.ndarray:
        """Return (pictures, 1000)."""
        found = np.zeros((len(pictures), self._classes.num_classes()), np.float32)
        with memory_advice("Close other programs that use it, or give --device cpu."):
            for first in range(0, len(pictures), BATCH):
                batch = torch.tensor(pictures[first : first + BATCH], device=self._device)
                vectors = self._network(standardise(batch.permute(0, 3, 1, 2))).cpu()
                logits = functional.linear(vectors, *self._classifier)
                found[first : first + BATCH] = logits.softmax(dim=1).numpy()
        return found

    def top(self, probabilities: np.ndarray, count: int = 5) -> list[Tag]:
        """Name the likeliest of (1000,) probabilities, which may be a mean over pictures."""
        return [
            Tag(
                self._classes.index_to_description(index).partition(",")[0],
                self._classes.index_to_label_name(index),
                float(probabilities[index]),
            )
            for index in np.argsort(-probabilities)[:count].tolist()
        ]
