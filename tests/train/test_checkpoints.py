from contextlib import contextmanager

import pytest
import torch

from scenecol import finetune, pretrain, progress
from scenecol.errors import ModelError
from scenecol.train.checkpoints import Checkpoint

RUNS = {
    "pretrain": (pretrain, ["epochs=2", "batch_size=64"]),
    "finetune": (finetune, ["epochs=3", "batch_size=64", "head=mlp", "mlp.hidden=[8]"]),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_that_was_interrupted_ends_with_the_same_weights(labelled, tmp_path, name):
    """It must let go of its checkpoint, since Windows cannot replace a mapped file."""
    (train, words), out = RUNS[name], tmp_path / "interrupted"
    options = {"overrides": [*words, "checkpoint_seconds=0"], "device": "cpu"}

    def stop_once_saved(amount):
        if any(out.glob("scenecol-checkpoints/[!.]*")):
            raise KeyboardInterrupt

    @contextmanager
    def listener(description, total):
        yield stop_once_saved

    with pytest.raises(KeyboardInterrupt), progress.listening(listener):
        train(labelled, out, **options)
    for folder in (out, tmp_path / "unbroken"):
        train(labelled, folder, **options)
    assert len({path.read_bytes() for path in tmp_path.glob("*/weights.safetensors")}) == 1
    assert not (out / "scenecol-checkpoints").exists()


def test_a_checkpoint_that_does_not_fit_is_damaged_unless_the_gpu_is_full(tmp_path):
    checkpoint = Checkpoint(tmp_path / "head.safetensors", interval_seconds=0)
    checkpoint.save({"weight": torch.ones(3, 3)})
    with pytest.raises(ModelError, match="is damaged"), checkpoint.restoring() as state:
        torch.nn.Linear(2, 2, bias=False).load_state_dict(state)
    with pytest.raises(ModelError, match="ran out of memory"), checkpoint.restoring():
        raise torch.OutOfMemoryError
