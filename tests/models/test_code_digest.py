import importlib

import pytest

from scenecol.models.code_digest import code_digest


@pytest.mark.parametrize("is_installed", [False, True])
def test_only_the_user_s_own_modules_count_wherever_packages_are_installed(
    is_installed, tmp_path, monkeypatch
):
    name = f"scaling_{is_installed}"
    (tmp_path / f"{name}.py").write_text("FACTOR = 2\ndef scale(x):\n    return FACTOR * x\n")
    if is_installed:  # as by `pip install --target` or `--user`
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(name)

    class Scaled:
        def features(self, inputs):
            return module.scale(inputs)

    before = code_digest(Scaled)
    module.FACTOR = 3
    assert (code_digest(Scaled) == before) == is_installed
