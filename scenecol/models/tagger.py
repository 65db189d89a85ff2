"""ImageNet tags: what a pretrained classifier sees in a picture."""

from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional as F

from scenecol.models import backbones
from scenecol.models.devices import Device, memory_advice, pick_device
from scenecol.models.picture import standardise
from scenecol.support.threads import in_own_thread

BACKBONE = "mobilenetv3_large_100.ra_in1k"
TRAINED_SIZE = (224, 224)


class Tagger:
    """Takes (pictures, height, width, 3) uint8 RGB, of any size. It sees best near TRAINED_SIZE."""

    @in_own_thread
    def __init__(self, device: Device = None) -> None:
        self.device = pick_device(device)
        revision = backbones.pinned_revision(BACKBONE)
        self._network = backbones.frozen_backbone(BACKBONE, revision, TRAINED_SIZE, self.device)
        weights = load_file(backbones.weights_file(BACKBONE, revision))
        self._classifier = weights["classifier.weight"], weights["classifier.bias"]

    @torch.inference_mode()
    def probabilities(self, pictures: np.ndarray) -> np.ndarray:
        """Return (pictures, 1000) for one batch, in the order of timm's ImageNetInfo."""
        with memory_advice("Close other programs that use it, or give --device cpu."):
            batch = torch.tensor(pictures, device=self.device).permute(0, 3, 1, 2)
            vectors = self._network(standardise(batch)).cpu()
        return F.linear(vectors, *self._classifier).softmax(dim=1).numpy()


load_tagger = cache(Tagger)
