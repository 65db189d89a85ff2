import pickle
from functools import partial

import numpy as np
import pytest
import torch

from scenecol.models.encoder import Encoder
from scenecol.models.sound import SoundNetwork
from scenecol.timeline.material import Source
from scenecol.train.pretrain import loaders as module
from scenecol.train.pretrain.loaders import InputLoader, frozen_features
from tests.libraries import feature_library, picture_library
from tests.platforms import posix_only


@pytest.mark.parametrize("method", ["spawn", pytest.param("forkserver", marks=posix_only)])
def test_readers_that_are_not_forked_are_sent_no_weights_and_no_sound(
    tmp_path, monkeypatch, method
):
    films, encoder = picture_library(tmp_path).films(), SoundNetwork()
    shots = InputLoader(films, encoder, torch.device("cpu"), workers=1)
    encoder.on_a_gpu = lambda: "Like a CUDA tensor, this cannot be sent to another process."
    loaders, loader = [], partial(module.DataLoader, multiprocessing_context=method)
    monkeypatch.setattr(
        module, "DataLoader", lambda *a, **k: loaders.append(loader(*a, **k)) or loaders[-1]
    )
    [batch] = shots.batches([np.array([1, 14])])
    expected = [encoder.inputs(films[0].material, [1]), encoder.inputs(films[1].material, [2])]
    assert batch.equal(torch.cat(expected))
    assert len(pickle.dumps(loaders[0].dataset)) < films[0].log_mel.nbytes
    assert not any(weight.is_shared() or weight.is_meta for weight in encoder.parameters())


def test_a_user_s_own_encoder_of_imported_features_is_run_on_them(tmp_path):
    class Doubled(Encoder):
        kind = "test-doubled"
        source = Source("features", "look")

        def inputs(self, material, shots):
            return 2 * torch.tensor(material.features["look"][list(shots)])

    [film] = feature_library(tmp_path, films=1).films()
    found = frozen_features(film, Doubled(), torch.device("cpu"))
    np.testing.assert_array_equal(found, 2 * film.features["look"])
