import pytest
import torch

from scenecol.errors import ModelError
from scenecol.models.encoder import Encoder
from scenecol.models.folder import model_hash
from scenecol.models.model import Model
from scenecol.models.picture import Colour, KeyframeEncoder
from scenecol.timeline.material import KEYFRAMES, LOG_MEL, Material
from tests.libraries import picture_library


@pytest.fixture(autouse=True)
def own_kinds(monkeypatch):
    monkeypatch.setattr(Encoder, "kinds", dict(Encoder.kinds))


def test_an_encoder_is_used_only_for_films_that_have_its_source(tmp_path):
    class Loudest(Encoder):
        kind = "loudest"
        source = LOG_MEL

        def inputs(self, material, shots):
            return torch.full((len(shots), 1), float(material.log_mel.max()))

    film = picture_library(tmp_path, 1).films()[0].material
    model = Model.load().with_encoders({"loudest": Loudest(), "colour": Colour()})
    assert list(model.embed(film)) == ["loudest", "colour"]
    assert list(model.embed(Material(film.timeline, film.keyframes))) == ["colour"]
    assert list(model.embed(Material(film.timeline, log_mel=film.log_mel))) == ["loudest"]


def test_a_source_that_is_named_as_in_the_first_release_is_refused_and_not_ignored():
    advice = r"\ASound: sets reads = 'log_mel'.*`source`.*\Z"
    with pytest.raises(ModelError, match=advice):
        type("Sound", (Encoder,), {"reads": "log_mel"})
    instance = type("Sound", (Encoder,), {})()
    with pytest.raises(ModelError, match=advice):
        instance.reads = "log_mel"
    assert type("Picture", (Encoder,), {"reads": "keyframes"}).source == KEYFRAMES


def test_scenecol_s_own_code_counts_for_embeddings_but_not_for_a_model(tmp_path, monkeypatch):
    """A run records its starting model's hash, and must resume after an upgrade."""

    class Pixels(KeyframeEncoder):
        kind = "pixels"

    encoder = Pixels((4, 4), (1,))
    Model.load().with_encoders({"pixels": encoder}).save(tmp_path)
    of_encoder, of_model = encoder.hash, model_hash(tmp_path)
    monkeypatch.setattr(KeyframeEncoder, "shots_per_batch", 7, raising=False)
    assert encoder.hash != of_encoder
    assert model_hash(tmp_path) == of_model
