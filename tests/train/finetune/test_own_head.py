"""A user's own head, named in the settings."""

import numpy as np
import pytest
from torch import nn

from scenecol import evaluate, finetune
from scenecol.errors import FormatError, ModelError, OutputError, UsageError
from scenecol.models.heads import Head
from scenecol.models.model import Model

PRESET = """
head: Differences
head_settings: {width: 4, gain: 2.0}
modalities: [place]
epochs: 6
batch_size: 128
"""


@pytest.fixture(autouse=True)
def differences(monkeypatch):
    monkeypatch.setattr(Head, "kinds", dict(Head.kinds))

    class Differences(Head):
        """It uses only what the docstrings of the first release gave."""

        kind = "differences"
        context = 1
        cuts_per_stretch = 8
        learning_rate = 0.02

        def __init__(self, dims, width=8, gain=1.0):
            super().__init__(dims=dims, width=width, gain=gain)
            self.network = nn.Sequential(nn.Linear(sum(dims.values()), width), nn.Linear(width, 1))

        def prepare(self, embeddings, shots):
            return np.hstack([embeddings[name] for name in self.settings["dims"]])

        def inputs(self, film, window):
            changes = np.abs(np.diff(film[window.shots], axis=0))
            return [self.settings["gain"] * (changes - film.std())]

        def forward(self, differences):
            return self.network(differences).movedim(2, 0)

    return Differences


@pytest.fixture
def tune(labelled, tmp_path):
    def run(*overrides, text=PRESET):
        (preset := tmp_path / "mine.yaml").write_text(text)
        return finetune(labelled.folder, tmp_path / "out", None, preset, overrides, "cpu")

    return run


def test_it_is_trained_saved_and_loaded_again(tune, labelled, differences, tmp_path):
    tuned = tune("head_settings.width=6")
    result = tuned.notes["finetuning"]
    assert result["ap"] > result["ap_by_epoch"][0] + 0.2

    loaded = Model.load(tmp_path / "out")
    assert type(loaded.head) is differences
    assert loaded.head.settings == {"dims": {"place": 16}, "width": 6, "gain": 2.0}
    reports = [evaluate(labelled.folder, model, "all").record() for model in (tuned, loaded)]
    assert reports[0] == reports[1]

    with pytest.raises(OutputError, match="differs in: head_settings"):
        tune()
    further = finetune(labelled.folder, tmp_path / "on", tmp_path / "out", overrides=["epochs=1"])
    assert type(further.head) is differences

    del Head.kinds["differences"]
    with pytest.raises(ModelError, match=r"unknown kind 'differences'.*import the class"):
        Model.load(tmp_path / "out")


def test_wrong_settings_are_named(tune, tmp_path):
    with pytest.raises(FormatError, match="Give one of: start, similarity, mlp, differences"):
        tune(text="head: difference")
    with pytest.raises(UsageError, match=r"'widht'.*Its settings are: width, gain"):
        tune("head_settings.widht=6")
    with pytest.raises(UsageError, match="only with a head of your own"):
        tune("head=mlp")
    with pytest.raises(UsageError, match="head_settings cannot have that value"):
        tune("head_settings.width=${oc.env:HOME}")
    assert not (tmp_path / "out").exists()
    with pytest.raises(UsageError, match=r"\AThe head differences cannot be built.*\Z"):
        tune("head_settings.width=wide")
