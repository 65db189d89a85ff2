import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from scenecol import progress
from scenecol.errors import FormatError, ModelError, UsageError
from scenecol.library.importers.feature_files import timeline_of
from scenecol.models import backbones
from scenecol.models.backbones import create_backbone
from scenecol.models.devices import pick_device
from scenecol.models.encoder import ImportedFeatures
from scenecol.models.folder import DEFAULT_MODEL
from scenecol.models.model import Model
from scenecol.models.picture import Colour, FrozenBackbone, standardise
from scenecol.timeline.material import Material
from tests.libraries import picture_library, spans

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "model-v1"
# What the release that wrote the fixture gave.
VERSION_1_SCORES = [0.96433, 0.96518, 0.99429, 0.99114, 0.99811, 0.99224, 0.99771]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DEFAULT_MODEL, tmp_path / "model")


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    return picture_library(tmp_path_factory.mktemp("pictures"), 1).films()[0].material


def edit(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_model_of_version_1_scores_as_it_did():
    look = np.sin(np.outer(np.arange(8) // 3 + np.arange(8) / 9, np.arange(1, 5)))
    film = Material(timeline_of(Path("film"), spans(8), 25), features={"look": look})
    assert Model.load(VERSION_1).segment(film).scores == pytest.approx(VERSION_1_SCORES, abs=1e-4)


def test_a_saved_model_scores_the_same(material, tmp_path):
    model = Model.load().with_encoders({"colour": Colour().set_projection([484, 16])})
    model.save(tmp_path)
    assert Model.load(tmp_path).segment(material) == model.segment(material)


def test_a_newer_format_is_refused(folder):
    edit(folder, version=2)
    with pytest.raises(FormatError, match="Upgrade scenecol"):
        Model.load(folder)


@pytest.mark.parametrize(
    "change",
    [
        {"head": {"kind": "os.system"}},
        {"head": {"kind": "similarity", "width": 5}},
        {"threshold": 7},
        {"encoders": {"picture": {"kind": "timm", "backbone": "hf-hub:someone/else"}}},
        {"encoders": {"picture": {"kind": "timm", "blocks": 13}}},
        {"encoders": {"picture": {"kind": "unheard of"}}},
    ],
)
def test_a_wrong_description_gets_one_line(folder, change):
    edit(folder, **change)
    with pytest.raises(ModelError, match=r"\A[^\n]*\Z"):
        Model.load(folder)


def test_weights_that_are_not_finite_are_refused(folder):
    path = folder / "weights.safetensors"
    save_file({name: w * torch.nan for name, w in load_file(path).items()}, path)
    with pytest.raises(ModelError, match="damaged"):
        Model.load(folder)


def test_pickled_weights_are_refused_and_never_run(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (folder / "weights.safetensors").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ModelError, match="damaged"):
        Model.load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_silent_film_is_read_without_sound(material):
    silent = Material(material.timeline, material.keyframes)
    assert list(Model.load().embed(silent)) == ["picture", "colour"]
    assert list(Model.load().embed(material)) == ["picture", "colour", "sound"]


def test_a_model_of_imported_features_refuses_a_video(material):
    model = Model.load().with_encoders({"look": ImportedFeatures("look", 4)})
    with pytest.raises(ModelError, match="reads the imported features 'look'"):
        model.segment(material)


@pytest.mark.parametrize("blocks", [None, 8])
def test_our_dinov2_gives_what_timms_does(material, blocks):
    encoder = FrozenBackbone(size=(56, 98), blocks=blocks)
    weights = backbones.weights_file(encoder.backbone, encoder.revision)
    network = backbones.create_backbone(encoder.backbone, encoder.size, weights=weights).eval()
    if blocks:
        network.norm, network.blocks = network.blocks[blocks].norm1, network.blocks[:blocks]
    with torch.no_grad():
        expected = network(standardise(encoder.inputs(material, range(3)))[:, 0])
    np.testing.assert_allclose(encoder.embed(material, "cpu")[:3], expected, atol=2e-3)


def test_without_a_network_one_line_says_how_to_supply_the_backbone(film, tmp_path):
    command = [Path(sys.executable).with_name("segment-scenes"), film, "--no-cache"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # Bound but not listening, so it refuses.
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "no_proxy": "127.0.0.1",
            backbones.FOLDER_VARIABLE: str(tmp_path),
        }
        run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert "could not be downloaded" in run.stderr and backbones.FOLDER_VARIABLE in run.stderr


def test_a_slow_download_keeps_reporting_so_that_it_is_taken_for_no_hang(tmp_path, monkeypatch):
    reported = threading.Event()
    monkeypatch.setattr(backbones, "download", lambda *_: reported.wait(60) and tmp_path)
    with progress.listening(lambda *task: nullcontext(lambda amount: reported.set())):
        assert backbones.weights_file("not_in_the_cache", "main") == tmp_path


def test_a_supplied_backbone_is_used(tmp_path, monkeypatch):
    (supplied := tmp_path / "resnet18.a1_in1k.safetensors").touch()
    monkeypatch.setenv(backbones.FOLDER_VARIABLE, str(tmp_path))
    assert backbones.weights_file("resnet18.a1_in1k", "main") == supplied


def test_a_full_gpu_says_what_to_do(material, monkeypatch):
    def fail(*arguments):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Colour, "features", fail)
    with pytest.raises(ModelError, match="--device cpu"):
        Colour().embed(material)


def test_unknown_and_absent_devices_are_named():
    with pytest.raises(UsageError, match="not a device"):
        pick_device("abacus")
    with pytest.raises(ModelError, match="no device cuda:99"):
        pick_device("cuda:99")


@pytest.mark.parametrize("name", ["resnet19", "resnet18.a9_in1k"])
def test_a_mistyped_backbone_gets_one_line(name):
    with pytest.raises(ModelError, match=f"no network named {name}"):
        create_backbone(name, (32, 32))
