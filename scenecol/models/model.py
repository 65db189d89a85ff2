"""A whole model: encoders, a head and a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from scenecol.errors import ModalityError, ModelError
from scenecol.models import picture, similarity_head, sound  # noqa: F401  (the built-in kinds)
from scenecol.models.devices import Device, current, pick_device
from scenecol.models.encoder import Embeddings, Encoder, ImportedFeatures, unknown_kind
from scenecol.models.folder import DESCRIPTION, FORMAT, VERSION, WEIGHTS, describe, locate
from scenecol.models.heads import Head, PreparedFilm
from scenecol.models.randomness import PrivateGenerator
from scenecol.models.state_dicts import write_state
from scenecol.support.files import write_record
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import Shot

SCORE_DECIMALS = 5
# What building a model raises when its description or its weights are not what `save` wrote.
DAMAGE = (KeyError, TypeError, ValueError, AttributeError, RuntimeError, SafetensorError)


@dataclass(frozen=True)
class Model:
    """Scores the cuts of a film.

    Attributes:
        encoders: one for each modality. A film needs only some of them: it may be silent.
        threshold: a cut that scores this much ends a scene.
        any_features: also read whichever imported features a film has.
        trained_on: the films, by id or by name, whose labels shaped the head or the threshold.
        notes: how the model was made, as JSON values.
    """

    encoders: dict[str, Encoder]
    head: Head
    threshold: float
    any_features: bool = False
    trained_on: tuple[str, ...] = ()
    notes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    @in_own_thread
    def load(cls, folder: Path | str | None = None) -> Self:
        """Read a model's folder, or the model that ships with the package."""
        folder = locate(folder)
        record = describe(folder)
        try:
            model = cls._from_record(record)
            weights = load_file(folder / WEIGHTS)
            are_finite = all(tensor.isfinite().all() for tensor in weights.values())
            if not (are_finite and 0 <= model.threshold <= 1):
                raise ValueError("a number is out of range")
            model._as_module().eval().load_state_dict(weights)
        except DAMAGE as error:
            first_line = str(error).partition("\n")[0]
            cause = f"{type(error).__name__}: {first_line}"
            raise ModelError(f"{folder}: the model is damaged ({cause}). Copy it again.") from error
        return model

    @classmethod
    def _from_record(cls, record: dict[str, Any]) -> Self:
        """Build the model that `record` describes, with untrained weights."""
        head_settings = dict(record["head"])
        head_kind = head_settings.pop("kind")
        with PrivateGenerator():
            encoders = {name: Encoder.build(**entry) for name, entry in record["encoders"].items()}
            if head_kind not in Head.kinds:
                raise unknown_kind("a head", head_kind)
            head = Head.kinds[head_kind](**head_settings)
        return cls(
            encoders,
            head,
            threshold=float(record["threshold"]),
            any_features=bool(record["any_features"]),
            trained_on=tuple(map(str, record["trained_on"])),
            notes=dict(record["notes"]),
        )

    def save(self, folder: Path | str) -> None:
        """Write into `folder`. It counts as a model only once the last file is there."""
        folder = Path(folder)
        record = {
            "encoders": {name: encoder.describe() for name, encoder in self.encoders.items()},
            "any_features": self.any_features,
            "head": {"kind": self.head.kind, **self.head.settings},
            "threshold": self.threshold,
            "trained_on": self.trained_on,
            "notes": self.notes,
        }
        (folder / DESCRIPTION).unlink(missing_ok=True)
        write_state(folder / WEIGHTS, self._as_module().state_dict())
        write_record(folder / DESCRIPTION, FORMAT, VERSION, record)

    def with_encoders(self, encoders: dict[str, Encoder]) -> Self:
        """Keep the head, and read these modalities alone."""
        return replace(self, encoders=encoders, any_features=False)

    def has_seen(self, *ids_and_names: str) -> bool:
        """Whether the model was trained on the labels of a film that goes by any of these."""
        return any(name in self.trained_on for name in ids_and_names)

    def usable_encoders(self, material: Material) -> dict[str, Encoder]:
        """Return, by modality, the encoders whose source this film has. There may be none."""
        sources = material.sources
        usable = {name: each for name, each in self.encoders.items() if each.source in sources}
        if self.any_features:
            for name, rows in material.features.items():
                modality = f"imported {name}" if name in usable else name
                usable[modality] = ImportedFeatures(name, rows.shape[1])
        return usable

    def encoders_for(self, material: Material) -> dict[str, Encoder]:
        """Return the `usable_encoders` of a film, or refuse it if there is none."""
        encoders = self.usable_encoders(material)
        if not encoders:
            raise ModalityError(self.explain_unreadable(material.timeline.source))
        return encoders

    def check_reads_video(self, path: Path) -> None:
        """Refuse a video before it is decoded, if the model reads only imported features."""
        if all(encoder.source.is_imported for encoder in self.encoders.values()):
            raise ModelError(self.explain_unreadable(path))

    def explain_unreadable(self, path: Path) -> str:
        """Return the message for a film that has none of the encoders' sources."""
        sources = dict.fromkeys(str(encoder.source) for encoder in self.encoders.values())
        return (
            f"{path}: the model reads {' or '.join(sources)}, which this film lacks. "
            "Run it on a library that has them, or use another model."
        )

    @in_own_thread
    def warm_up(self, device: Device = None) -> None:
        """Load the backbones now, for instance in a thread while a film is decoded."""
        device = pick_device(device)
        with current(device):
            for encoder in self.encoders.values():
                encoder.warm_up(device)

    def embed(self, material: Material, device: Device = None) -> dict[str, NDArray[np.float32]]:
        """Return (shots, dim) for each modality that the film has."""
        encoders = self.encoders_for(material)
        return {name: encoder.embed(material, device) for name, encoder in encoders.items()}

    @in_own_thread
    def score(self, embeddings: Embeddings, shots: Sequence[Shot]) -> NDArray[np.float64]:
        """Return (shots - 1,): the probability that each cut ends a scene."""
        if len(shots) < 2:
            return np.zeros(0)
        with one_blas_thread():
            film = PreparedFilm.of(self.head, embeddings, shots)
            return film.score(self.head).round(SCORE_DECIMALS)

    def segment(
        self, material: Material, device: Device = None, embeddings: Embeddings | None = None
    ) -> Segmentation:
        """Score a film and pick its scenes. Pass `embeddings` if they are already known."""
        embeddings = embeddings or self.embed(material, device)
        scores = self.score(embeddings, material.timeline.shots)
        scored = replace(material.timeline, scores=tuple(scores.tolist()), threshold=self.threshold)
        return scored.select(Selection())

    def _as_module(self) -> nn.Module:
        """Return one module that holds every weight, under the keys of the weights file."""
        return nn.ModuleDict({"encoders": nn.ModuleList(self.encoders.values()), "head": self.head})
