"""A whole model: encoders, a head and a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from scenecol.errors import ModalityError, ModelError
from scenecol.models import picture, similarity_head, sound, sound_network  # noqa: F401  (kinds)
from scenecol.models.devices import Device, current, pick_device
from scenecol.models.encoder import Embeddings, Encoder, ImportedFeatures
from scenecol.models.folder import DESCRIPTION, FORMAT, VERSION, WEIGHTS, describe, locate
from scenecol.models.heads import Head
from scenecol.models.randomness import PrivateDraws
from scenecol.support.files import write_bytes, write_record
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.timeline.material import Material
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import Shot

SCORE_DECIMALS = 5


@dataclass(frozen=True)
class Model:
    """Scores the cuts of a film.

    Attributes:
        encoders: one for each modality. A film needs only some of them: it may be silent.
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
            head = dict(record["head"])
            with PrivateDraws():
                encoders = {name: Encoder.build(**e) for name, e in record["encoders"].items()}
                built_head = Head.kinds[head.pop("kind")](**head)
            model = cls(
                encoders,
                built_head,
                float(record["threshold"]),
                bool(record["any_features"]),
                tuple(map(str, record["trained_on"])),
                dict(record["notes"]),
            )
            weights = load_file(folder / WEIGHTS)
            if not (
                0 <= model.threshold <= 1 and all(w.isfinite().all() for w in weights.values())
            ):
                raise ValueError("a number is out of range")
            model._modules().eval().load_state_dict(weights)
        except (
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
            RuntimeError,
            SafetensorError,
        ) as e:
            cause = f"{type(e).__name__}: {str(e).splitlines()[0]}"
            raise ModelError(f"{folder}: the model is damaged ({cause}). Copy it again.") from e
        return model

    def save(self, folder: Path | str) -> None:
        """Write into `folder`. It counts as a model only once the last file is there."""
        folder = Path(folder)
        weights = {k: v.cpu().contiguous() for k, v in self._modules().state_dict().items()}
        record = {
            "encoders": {name: encoder.describe() for name, encoder in self.encoders.items()},
            "any_features": self.any_features,
            "head": {"kind": self.head.kind, **self.head.settings},
            "threshold": self.threshold,
            "trained_on": self.trained_on,
            "notes": self.notes,
        }
        (folder / DESCRIPTION).unlink(missing_ok=True)
        write_bytes(folder / WEIGHTS, save(weights))
        write_record(folder / DESCRIPTION, FORMAT, VERSION, record)

    def with_encoders(self, encoders: dict[str, Encoder]) -> Self:
        """Keep the head, and read these modalities alone."""
        return replace(self, encoders=encoders, any_features=False)

    def has_seen(self, *ids_and_names: str) -> bool:
        return any(known in self.trained_on for known in ids_and_names)

    def readers(self, material: Material) -> dict[str, Encoder]:
        """Return the encoders that can read this film."""
        found = {name: e for name, e in self.encoders.items() if e.source in material.sources}
        if self.any_features:
            for name, rows in material.features.items():
                key = f"imported {name}" if name in found else name
                found[key] = ImportedFeatures(name, rows.shape[1])
        return found

    def encoders_for(self, material: Material) -> dict[str, Encoder]:
        """Return the `readers` of a film, or refuse it if there is none."""
        if not (found := self.readers(material)):
            raise self.cannot_read(material.timeline.source, ModalityError)
        return found

    def check_reads_video(self, source: Path) -> None:
        """Refuse a video before it is decoded, if the model reads only imported features."""
        if all(isinstance(encoder, ImportedFeatures) for encoder in self.encoders.values()):
            raise self.cannot_read(source)

    @in_own_thread
    def warm_up(self, device: Device = None) -> None:
        """Load the backbones now, for instance in a thread while a film is decoded."""
        with current(chosen := pick_device(device)):
            for encoder in self.encoders.values():
                encoder.warm_up(chosen)

    def embed(self, material: Material, device: Device = None) -> dict[str, NDArray[np.float32]]:
        """Return (shots, dim) for each modality that the film has."""
        return {name: e.embed(material, device) for name, e in self.encoders_for(material).items()}

    @in_own_thread
    def score(self, embeddings: Embeddings, shots: Sequence[Shot]) -> NDArray[np.float64]:
        """Return (shots - 1,): the probability that each cut ends a scene."""
        if len(shots) < 2:
            return np.zeros(0)
        with one_blas_thread():
            film = self.head.prepare(embeddings, shots)
            return self.head.score(film, len(shots), list(embeddings)).round(SCORE_DECIMALS)

    def segment(
        self, material: Material, device: Device = None, embeddings: Embeddings | None = None
    ) -> Segmentation:
        """Score a film and pick its scenes. Pass `embeddings` if they are already known."""
        scores = self.score(embeddings or self.embed(material, device), material.timeline.shots)
        scored = replace(material.timeline, scores=tuple(scores.tolist()), threshold=self.threshold)
        return scored.select(Selection())

    def _modules(self) -> nn.Module:
        return nn.ModuleDict({"encoders": nn.ModuleList(self.encoders.values()), "head": self.head})

    def cannot_read(self, source: Path, kind: type[ModelError] = ModelError) -> ModelError:
        wanted = " or ".join(
            dict.fromkeys(str(encoder.source) for encoder in self.encoders.values())
        )
        return kind(
            f"{source}: the model reads {wanted}, which this film lacks. "
            "Run it on a library that has them, or use another model."
        )
