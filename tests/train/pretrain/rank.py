"""Run by torchrun: `scenecol pretrain`, leaving what each process ended with in a file."""

import os
import sys

from safetensors.torch import save_file

from scenecol.cli.main import scenecol
from scenecol.train.pretrain.trainer import EncoderTrainer

train, folder = EncoderTrainer.train, sys.argv.pop(1)


def train_and_tell(self):
    encoder = train(self)
    state = {name: value.contiguous() for name, value in self.learner.state().items()}
    save_file(state, f"{folder}/{self.modality}-{os.environ['RANK']}")
    return encoder


EncoderTrainer.train = train_and_tell
scenecol()
