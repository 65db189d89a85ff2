from pathlib import Path

from scenecol.cli.console import expand_wildcards


def test_wildcards_are_expanded_as_a_shell_would_but_brackets_and_patterns_are_not(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name in ("Film 1.mkv", "Film [1].mkv", "100%PATH%.mp4"):
        Path(name).touch()
    assert expand_wildcards(["*.mkv", "*.avi"]) == ["Film 1.mkv", "Film [1].mkv", "*.avi"]
    assert expand_wildcards(["Film [1].*"]) == ["Film [1].mkv"]
    unchanged = ["Film [1].mkv", "100%PATH%.mp4", "--exclude", "*.mkv", "--exclude=*.mp4"]
    assert expand_wildcards(unchanged) == unchanged
