"""What every head has in common, and the head of the ShotCoL paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scenecol.errors import ModelError
from scenecol.models.code_digest import is_built_in
from scenecol.models.devices import map_batches
from scenecol.models.encoder import Embeddings, perceptron
from scenecol.support.arrays import unit_length
from scenecol.timeline.values import Shot

Floats = NDArray[np.float32]

# The shot number that pads a window beyond the film's ends.
OUTSIDE = -1
CUTS_AT_ONCE = 512


@dataclass(frozen=True)
class ShotWindow:
    """Shots in the order that a head is to see them. Training reorders them and leaves some out.

    Attributes:
        shots: their numbers, and OUTSIDE beyond the film's ends.
        modalities: those to read. A head with fixed inputs reads all of its own.
        backwards: whether the film is played from its end to its start.
    """

    shots: NDArray[np.intp]
    modalities: Sequence[str]
    backwards: bool = False


class Head(nn.Module):
    """From a film's embeddings to a logit for each cut: `prepare`, `inputs`, then `forward`.

    To add one, subclass this, name its `kind`, and pass its constructor's arguments on to this
    constructor as JSON values. Once the class has been imported, a model that uses it loads, and
    `finetune` trains one if the setting `head` is its kind. The arguments then come from the
    setting `head_settings`. An argument named `dims` is given each modality's embedding width.

    Attributes:
        context: the shots that it reads on each side of a cut.
        cuts_per_stretch: in training, how many neighbouring cuts it judges in one window.
        learning_rate: one that suits a new head of this kind.
        reads_backwards: whether it also trains on, and scores, the film played backwards.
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

    def inputs(self, film: Any, window: ShotWindow) -> Sequence[Floats]:
        """Return the arrays that `forward` needs for one window of what `prepare` returned."""
        raise NotImplementedError

    def forward(self, *inputs: Tensor) -> Tensor:
        """Map a batch of `inputs` to logits, (ensemble members, batch, cuts).

        The cuts are those with `context` shots of the window on both sides.
        """
        raise NotImplementedError

    def run(self, batch: Sequence[tuple[Any, ShotWindow]]) -> Tensor:
        """Take prepared films with equally long windows through `inputs` and `forward`."""
        examples = [self.inputs(film, window) for film, window in batch]
        stacks = [_stack_padded(arrays) for arrays in zip(*examples, strict=True)]
        device = device_of(self)
        return self(*(torch.from_numpy(stack).to(device) for stack in stacks))

    def score(self, film: Any, shot_count: int, modalities: Sequence[str]) -> NDArray[np.float64]:
        """Return a prepared film's probabilities, (shots - 1,)."""
        self.eval()
        padded_shots = np.pad(np.arange(shot_count), self.context - 1, constant_values=OUTSIDE)
        window_length = CUTS_AT_ONCE + 2 * self.context - 1

        def logits_from(first_cut: int) -> Tensor:
            shots = padded_shots[first_cut : first_cut + window_length]
            logits = self.run([(film, ShotWindow(shots, modalities))])
            if self.reads_backwards:
                backwards = ShotWindow(shots[::-1], modalities, backwards=True)
                backward_logits = self.run([(film, backwards)]).flip(-1)
                logits = torch.cat([logits, backward_logits])
            return logits.mean(dim=(0, 1)).cpu()

        first_cuts = range(0, shot_count - 1, CUTS_AT_ONCE)
        logits = map_batches(logits_from, first_cuts, device_of(self), is_built_in(self))
        return torch.cat([torch.zeros(0), *logits]).double().sigmoid().numpy()


@dataclass(frozen=True)
class PreparedFilm:
    """A film as a head has prepared it. Any head of the same class and shape can then score it.

    Attributes:
        content: what `Head.prepare` returned.
    """

    content: Any
    shot_count: int
    modalities: list[str]

    @classmethod
    def of(cls, head: Head, embeddings: Embeddings, shots: Sequence[Shot]) -> Self:
        """Hand a film to a head. Scoring and training both do so here, and nowhere else."""
        return cls(head.prepare(embeddings, shots), len(shots), list(embeddings))

    def score(self, head: Head) -> NDArray[np.float64]:
        """Return (shots - 1,): the probability that each cut ends a scene."""
        return head.score(self.content, self.shot_count, self.modalities)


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
        self.dims = dims
        self.context = context
        self.network = perceptron([2 * context * sum(dims.values()), *hidden, 1], dropout)

    def prepare(self, embeddings: Embeddings, shots: Sequence[Shot]) -> Floats:
        """Return (shots, sum of dims): the modalities side by side, each of mean square 1."""
        if not any(name in embeddings for name in self.dims):
            raise ModelError(f"The model's head reads {', '.join(self.dims)}. Use another model.")
        parts = []
        for name, dim in self.dims.items():
            rows = embeddings.get(name, np.zeros((len(shots), dim)))
            parts.append(unit_length(rows) * np.float32(dim**0.5))
        return np.hstack(parts)

    def inputs(self, film: Floats, window: ShotWindow) -> Sequence[Floats]:
        in_film = window.shots != OUTSIDE
        return [film[window.shots] * in_film[:, None]]

    def forward(self, *inputs: Tensor) -> Tensor:
        [vectors] = inputs  # (batch, shots, dim)
        around_cuts = vectors.unfold(1, 2 * self.context, 1).mT  # (batch, cuts, 2 * context, dim)
        logits = self.network(around_cuts.flatten(2))  # (batch, cuts, 1)
        return logits.movedim(2, 0)


def device_of(head: Head) -> torch.device:
    return next(head.parameters()).device


def _stack_padded(arrays: Sequence[Floats]) -> Floats:
    """Stack arrays, filling up with zeros those that have fewer rows."""
    most_rows = max(map(len, arrays))
    stack = np.zeros((len(arrays), most_rows, *arrays[0].shape[1:]), np.float32)
    for slot, array in zip(stack, arrays, strict=True):
        slot[: len(array)] = array
    return stack
