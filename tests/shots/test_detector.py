import pytest

from scenecol.errors import UsageError
from scenecol.shots.detector import DETECTORS, WEIGHTS, identify, load_detector


def test_a_line_in_the_table_names_a_class_wherever_it_lives(monkeypatch, tmp_path):
    (tmp_path / "my_detectors.py").write_text("class Jumps:\n    size = (32, 18)\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(DETECTORS, "mine", "my_detectors:Jumps")
    assert load_detector("Mine").size == (32, 18)


def test_other_weights_are_another_detector_to_the_cache(tmp_path):
    copy = tmp_path / "copy.safetensors"
    copy.write_bytes(WEIGHTS["kernel"].read_bytes())
    assert identify(f"kernel:{copy}") == identify("kernel")
    assert identify(f"kernel:{WEIGHTS['learned']}") != identify("kernel")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("best", "Choose from learned, pixel, "),
        ("pixel:mine.safetensors", "has no weights"),
        ("kernel:missing.safetensors", "no such file"),
    ],
)
def test_a_wrong_name_is_refused(name, words):
    with pytest.raises(UsageError, match=words):
        load_detector(name)
