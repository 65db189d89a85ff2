import runpy
import sys

import pytest
import torch

from tests.cluster import ROOT


@pytest.fixture
def gpu_check(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    return runpy.run_path(str(ROOT / "scripts/gpu_check"))


def test_it_can_be_rehearsed_on_a_cpu_without_a_decoder(gpu_check, capsys):
    assert gpu_check["main"](["--device", "cpu", "--small"]) == 0
    report = capsys.readouterr().out
    assert report.count("queries a second") == 3
    assert "ok     default inference, scores" in report
    assert "ok     scores after fine-tuning" in report
    assert sys.platform != "linux" or "ok     one process's error ends the run" in report
    assert not gpu_check["agrees"]("a wrong result", torch.ones(2), torch.tensor([1, 1.1]), 0.01)


def test_cuda_agrees_with_the_cpu(gpu_check, capsys):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    gpu_check["main"](["--small", "workers=0"])  # A toy network is too small to judge speed by.
    assert "FAILED" not in capsys.readouterr().out
