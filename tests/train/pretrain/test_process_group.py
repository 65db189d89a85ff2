from functools import partial

import pytest
from torch import distributed as dist

from scenecol.errors import ModelError
from scenecol.train.pretrain.process_group import join_process_group
from tests.platforms import linux_only


@linux_only
def test_an_error_leaves_without_waiting_for_the_other_processes(monkeypatch, tmp_path):
    """NCCL's `destroy_process_group` waits for exchanges that a failed run never finishes."""
    start = partial(
        dist.init_process_group, store=dist.FileStore(str(tmp_path / "store")), rank=0, world_size=1
    )
    monkeypatch.setattr(dist, "init_process_group", start)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with join_process_group("cpu"):
        assert dist.is_initialized()
    assert not dist.is_initialized()
    with pytest.raises(ModelError, match="the cause"), join_process_group("cpu"):
        raise ModelError("the cause")
    assert dist.is_initialized()
    dist.destroy_process_group()
