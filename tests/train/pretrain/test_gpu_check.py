import re
import runpy
import sys

import pytest
import torch

from tests.cluster import ROOT

# The checks that every run makes, whatever its device and however many GPUs there are.
CHECKS = {
    *(f"default inference, {name}" for name in ("picture", "colour", "sound", "scores")),
    "scores after fine-tuning",
    *(f"{name} in full precision" for name in ("keys", "loss", "gradients")),
    *(f"{name} in mixed precision" for name in ("keys", "loss")),
    "a whole run of the default preset",
}
PROCESS_CHECKS = {"two processes over gloo", "one process's error ends the run, and is shown"}


@pytest.fixture
def gpu_check(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    return runpy.run_path(str(ROOT / "scripts/gpu_check"))


def assert_passed(report, checks):
    assert "FAILED" not in report
    assert checks <= set(re.findall(r"^ok +([^:\n]+)", report, re.MULTILINE))
    assert report.count("queries a second") == 3


def test_it_can_be_rehearsed_on_a_cpu_without_a_decoder(gpu_check, capsys):
    assert gpu_check["main"](["--device", "cpu", "--small"]) == 0
    checks = CHECKS | PROCESS_CHECKS if sys.platform == "linux" else CHECKS
    assert_passed(capsys.readouterr().out, checks)


@pytest.mark.parametrize("wrong", [1.1, torch.nan])
def test_a_wrong_result_fails_its_check(gpu_check, capsys, wrong):
    assert not gpu_check["agrees"]("a result", torch.tensor([1, wrong]), torch.ones(2), 0.01)
    assert capsys.readouterr().out.startswith("FAILED a result")


def test_cuda_agrees_with_the_cpu(gpu_check, capsys):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    # The exit status also depends on speed, which a toy network is too small to show.
    gpu_check["main"](["--small", "workers=0"])
    assert_passed(capsys.readouterr().out, CHECKS)
