"""What every shot encoder has in common, and the encoder of imported features."""

import copy
import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scenecol import progress
from scenecol.errors import ModelError
from scenecol.models.code_digest import code_digest, is_built_in
from scenecol.models.devices import Device, map_batches, memory_advice, pick_device
from scenecol.support.fingerprints import DIGITS
from scenecol.support.threads import in_own_thread
from scenecol.timeline.material import KEYFRAMES, Material, Source

# For each modality's name, (shots, dim).
Embeddings = Mapping[str, NDArray[np.floating]]


def perceptron(sizes: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Linear layers from `sizes[0]` to `sizes[-1]` values, with ReLUs between them."""
    network = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        if len(network) > 0:
            network.extend([nn.ReLU(), nn.Dropout(dropout)])
        network.append(nn.Linear(inputs, outputs))
    return network


class Encoder(nn.Module):
    """Turns each shot into a vector: `inputs`, then `features`, then an optional projection.

    To add one, subclass this, name its `kind`, and pass its constructor's arguments on to this
    constructor as JSON values. Its weights are saved with the model. A model that uses it loads
    wherever the class has been imported: a model's files never name code to run.

    Attributes:
        source: what `inputs` reads of a film. It is KEYFRAMES, LOG_MEL or, for imported features,
            `Source("features", name)`, all from `scenecol.timeline.material`. A model skips the
            encoder for a film that lacks its source, and pretraining augments the inputs to suit.
        shots_per_batch: how many shots `embed` passes to `inputs` at once.
    """

    kinds: ClassVar[dict[str, type["Encoder"]]] = {}
    kind: ClassVar[str]
    source: Source = KEYFRAMES
    shots_per_batch = 16

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "reads"):
            _check_reads_agrees(cls, cls.reads, cls.source)
        if "kind" in vars(cls):
            Encoder.kinds[cls.kind] = cls

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings
        self.set_projection([])

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "reads":
            _check_reads_agrees(type(self), value, self.source)
        super().__setattr__(name, value)

    def inputs(self, material: Material, shots: Sequence[int]) -> Tensor:
        """Gather a batch on the CPU, with a row for each of these shots."""
        raise NotImplementedError

    def features(self, inputs: Tensor) -> Tensor:
        """Map a batch of `inputs` to (batch, dim)."""
        return inputs

    def warm_up(self, device: torch.device) -> None:
        """Load whatever `features` would otherwise load when first called."""

    def forward(self, inputs: Tensor) -> Tensor:
        return self.projection(self.features(inputs))

    def set_projection(self, sizes: Sequence[int]) -> Self:
        """Put new, untrained layers on top: `[384, 256]` is one linear layer, `[]` is none."""
        self.projection_sizes = list(sizes)
        self.projection = perceptron(sizes)
        return self

    def without_projection(self) -> Self:
        return copy.deepcopy(self).set_projection([])

    def at_full_depth(self) -> "Encoder":
        """Return the encoder that search uses in this one's place, if its network stops early."""
        return self

    @in_own_thread
    def embed(self, material: Material, device: Device = None) -> NDArray[np.float32]:
        """Return (shots, dim) for a whole film."""
        device = pick_device(device)
        shots = range(len(material.timeline.shots))
        batch_size = self.shots_per_batch
        batches = [shots[start : start + batch_size] for start in shots[::batch_size]]

        def embed_batch(batch: Sequence[int]) -> Tensor:
            inputs = self.inputs(material, batch).to(device)
            return self(inputs).float().cpu()

        rows = []
        with (
            memory_advice("Free some of it, or give --device cpu."),
            progress.task(f"Embedding shots ({self.kind})", len(shots)) as advance,
        ):
            self.to(device).eval()
            self.warm_up(device)
            for embedded in map_batches(embed_batch, batches, device, is_built_in(self)):
                rows.append(embedded)
                advance(len(embedded))
        return torch.cat(rows).numpy()

    @in_own_thread
    @torch.no_grad()
    def project(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """Finish the (shots, dim) embeddings that this encoder made `without_projection`."""
        self.projection.cpu().eval()
        return self.projection(torch.from_numpy(features)).numpy()

    def describe(self) -> dict[str, Any]:
        """Return what a model's folder records of this encoder, apart from its weights."""
        return {"kind": self.kind, **self.settings, "projection": self.projection_sizes}

    @staticmethod
    def build(kind: str, projection: Sequence[int] = (), **settings: Any) -> "Encoder":
        """Make an encoder, with untrained weights, from what `describe` returned."""
        if kind not in Encoder.kinds:
            raise unknown_kind("an encoder", kind)
        return Encoder.kinds[kind](**settings).set_projection(projection)

    @property
    def hash(self) -> str:
        """Changes whenever the class, its code, the settings or the weights do.

        It also changes with scenecol's own code, so use it only for what can be computed again.
        """
        inherited = vars(nn.Module())
        attributes = {name: value for name, value in vars(self).items() if name not in inherited}
        layer_classes = [type(layer) for layer in self.modules()]
        attributes["layers"] = (repr(self), layer_classes, list(self.buffers()))

        digest = hashlib.sha256(json.dumps(self.describe(), sort_keys=True).encode())
        digest.update(code_digest(type(self), attributes, with_built_in=True).encode())
        for tensor in self.state_dict().values():
            digest.update(tensor.float().cpu().numpy().tobytes())
        return digest.hexdigest()[:DIGITS]


class ImportedFeatures(Encoder):
    """Reads the vectors that were imported under `name`."""

    kind = "features"
    shots_per_batch = 1024

    def __init__(self, name: str, dim: int) -> None:
        super().__init__(name=name, dim=dim)
        self.name = name
        self.dim = dim
        self.source = Source("features", name)

    def inputs(self, material: Material, shots: Sequence[int]) -> Tensor:
        rows = material.features[self.name][np.asarray(shots)]
        if rows.shape[1] != self.dim:
            raise ModelError(
                f"{material.timeline.source}: {self.name} has {rows.shape[1]} values a shot, and "
                f"the model reads {self.dim}. Import features from the network it was trained on."
            )
        return torch.from_numpy(rows.astype(np.float32))


def unknown_kind(part: str, kind: str) -> ModelError:
    """The error for a model whose `part`, such as "an encoder", is of a class not imported."""
    return ModelError(
        f"The model has {part} of the unknown kind {kind!r}. "
        "In Python, import the class that defines it before loading the model."
    )


def _check_reads_agrees(encoder_class: type, reads: object, source: Source) -> None:
    """Release 0.1 named the source in `reads`. Ignoring that would run a class on wrong films."""
    if reads != source.kind:
        raise ModelError(
            f"{encoder_class.__name__}: sets reads = {reads!r}, which is no longer used. Set "
            "`source` instead, such as to LOG_MEL from scenecol.timeline.material."
        )
