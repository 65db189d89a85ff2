"""The processes of a run: those that read the films, and those that torchrun starts."""

import pickle
from functools import partial

import numpy as np
import pytest
import torch
from torch import distributed as dist

from scenecol.errors import ModelError
from scenecol.models.sound_network import SoundNetwork
from scenecol.train.pretrain import shots as module
from scenecol.train.pretrain.shots import RawShots
from scenecol.train.pretrain.team import assemble
from tests.libraries import picture_library
from tests.platforms import linux_only, posix_only


@pytest.mark.parametrize("method", ["spawn", pytest.param("forkserver", marks=posix_only)])
def test_readers_that_are_not_forked_are_sent_no_weights_and_no_sound(
    tmp_path, monkeypatch, method
):
    films, encoder = picture_library(tmp_path).films(), SoundNetwork()
    shots = RawShots(films, encoder, torch.device("cpu"), workers=1)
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


@linux_only
def test_an_error_leaves_without_waiting_for_the_other_processes(monkeypatch, tmp_path):
    """NCCL's `destroy_process_group` waits for exchanges that a failed run never finishes."""
    start = partial(
        dist.init_process_group, store=dist.FileStore(str(tmp_path / "store")), rank=0, world_size=1
    )
    monkeypatch.setattr(dist, "init_process_group", start)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with assemble("cpu"):
        assert dist.is_initialized()
    assert not dist.is_initialized()
    with pytest.raises(ModelError, match="the cause"), assemble("cpu"):
        raise ModelError("the cause")
    assert dist.is_initialized()
    dist.destroy_process_group()
