"""What every head has in common, and the head of the ShotCoL paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scenecol.errors import ModelError
from scenecol.models.code import is_built_in
from scenecol.models.devices import map_batches
from scenecol.models.encoder import Embeddings, perceptron
from scenecol.support.arrays import unit_length
from scenecol.timeline.values import Shot

Floats = NDArray[np.float32]
OUTSIDE = -1
CUTS_AT_ONCE = 512


@dataclass(frozen=True)
class Stretch:
    """Shots in the order that a head is to see them, which training shuffles.

    Attributes:
        shots: their numbers, and OUTSIDE beyond the film's ends.
        modalities: those to read. A head with fixed inputs reads all of its own.
    """

    shots: NDArray[np.intp]
    modalities: Sequence[str]
    backwards: bool = False


class Head(nn.Module):
    """From a film's embeddings to a logit for each cut: `prepare`, `inputs`, then `forward`.

    To add one, subclass this, name its `kind`, and pass its constructor's arguments on to this
    constructor as JSON values.

    Attributes:
        context: the shots that it reads on each side of a cut.
        cuts_per_stretch: in training, how many neighbouring cuts it judges at once.
        learning_rate: one that suits a new head of this kind.
    """

    kinds: ClassVar[dict[str, type["Head"]]] = {}
    kind: ClassVar[str]
    context: int
    cuts_per_stretch = 1
    learning_rate = 1e-4
    reads_backwards = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Head.kinds[cls.kind] = cls

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def prepare(self, embeddings: Embeddings, shots: Sequence[Shot]) -> Any:
        """Work out, once for a film, whatever `inputs` needs."""
        raise NotImplementedError

    def inputs(self, film: Any, stretch: Stretch) -> Sequence[Floats]:
        raise NotImplementedError

    def forward(self, *inputs: Tensor) -> Tensor:
        """Map a batch of `inputs` to logits, (ensemble members, batch, cuts).

        The cuts are those with `context` shots of the stretch on both sides.
        """
        raise NotImplementedError

    def run(self, batch: Sequence[tuple[Any, Stretch]]) -> Tensor:
        """Take prepared films with equally long stretches through `inputs` and `forward`."""
        device = next(self.parameters()).device
        columns = zip(*(self.inputs(*example) for example in batch), strict=True)
        return self(*(torch.from_numpy(_stacked(arrays)).to(device) for arrays in columns))

    def score(self, film: Any, shot_count: int, modalities: Sequence[str]) -> NDArray[np.float64]:
        """Return a prepared film's probabilities, (shots - 1,)."""
        self.eval()
        shots = np.pad(np.arange(shot_count), self.context - 1, constant_values=OUTSIDE)

        def logits_from(start: int) -> Tensor:
            part = shots[start : start + CUTS_AT_ONCE + 2 * self.context - 1]
            votes = self.run([(film, Stretch(part, modalities))])
            if self.reads_backwards:
                backwards = self.run([(film, Stretch(part[::-1], modalities, backwards=True))])
                votes = torch.cat([votes, backwards.flip(-1)])
            return votes.mean(dim=(0, 1)).cpu()

        starts = range(0, shot_count - 1, CUTS_AT_ONCE)
        device = next(self.parameters()).device
        logits = map_batches(logits_from, starts, device, is_built_in(self))
        return torch.cat([torch.zeros(0), *logits]).double().sigmoid().numpy()


def _stacked(arrays: Sequence[Floats]) -> Floats:
    """Stack arrays, filling up with zeros those that have fewer rows."""
    batch = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), np.float32)
    for slot, array in zip(batch, arrays, strict=True):
        slot[: len(array)] = array
    return batch


class MlpHead(Head):
    """ShotCoL's: a perceptron on the embeddings of the shots on each side of a cut.

    It is tied to the encoders that it was trained with. A modality that a film lacks reads as 0.
    """

    kind = "mlp"

    def __init__(
        self,
        dims: Mapping[str, int],
        context: int = 2,
        hidden: Sequence[int] = (4096, 1024),
        dropout: float = 0.5,
    ) -> None:
        super().__init__(dims=dict(dims), context=context, hidden=list(hidden), dropout=dropout)
        self.dims, self.context = dims, context
        self.network = perceptron([2 * context * sum(dims.values()), *hidden, 1], dropout)

    def prepare(self, embeddings: Embeddings, shots: Sequence[Shot]) -> Floats:
        if not any(name in embeddings for name in self.dims):
            raise ModelError(f"The model's head reads {', '.join(self.dims)}. Use another model.")
        parts = [
            unit_length(embeddings.get(name, np.zeros((len(shots), dim)))) * np.float32(dim**0.5)
            for name, dim in self.dims.items()
        ]
        return np.hstack(parts)

    def inputs(self, film: Floats, stretch: Stretch) -> Sequence[Floats]:
        return [film[stretch.shots] * (stretch.shots != OUTSIDE)[:, None]]

    def forward(self, *inputs: Tensor) -> Tensor:
        windows = inputs[0].unfold(1, 2 * self.context, 1).mT.flatten(2)
        return self.network(windows).movedim(2, 0)
