import errno
import os
import stat
import sys
from pathlib import Path

import pytest

from scenecol.errors import OutputError
from scenecol.support import files
from tests.platforms import posix_only


def test_a_file_and_a_folder_are_written_whole(tmp_path):
    files.write_bytes(tmp_path / "new" / "a.txt", b"old")
    files.write_bytes(tmp_path / "new" / "a.txt", b"one\ntwo\n")
    (tmp_path / "folder").mkdir()
    with files.atomic(tmp_path / "folder") as partial:
        (partial / "inner").mkdir(parents=True)
        (partial / "inner" / "b.txt").write_bytes(b"three")
    written = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {"a.txt": b"one\ntwo\n", "b.txt": b"three"}


def test_a_failed_write_leaves_nothing_even_if_its_copy_was_read_only(tmp_path):
    with pytest.raises(OutputError, match="space"), files.atomic(tmp_path / "a.txt") as partial:
        partial.touch()
        partial.chmod(stat.S_IREAD)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_open_is_replaced_or_left_whole(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"old")
    with path.open("rb") as reader:
        if sys.platform == "win32":
            with pytest.raises(OutputError, match="has it open"):
                files.write_bytes(path, b"new")
        else:
            files.write_bytes(path, b"new")
        assert reader.read() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("spelling", ["a.json", "new/../a.json", "new/deeper/../../a.json"])
def test_an_output_is_judged_where_it_will_be_written(tmp_path, spelling):
    (existing := tmp_path / "a.json").touch()
    with pytest.raises(OutputError, match="exists"):
        files.check_output(tmp_path / spelling, force=False)
    for source in (existing, tmp_path):
        with pytest.raises(OutputError, match="input"):
            files.check_output(tmp_path / spelling, force=True, inputs=[source])
    files.check_output(tmp_path / spelling, force=True, inputs=[Path("missing")])
    assert list(tmp_path.iterdir()) == [existing]


@pytest.mark.parametrize("name", ["film.mkv:notes.txt", "why?/a.txt"])
def test_a_name_that_windows_forbids_is_refused_only_there(tmp_path, name):
    if sys.platform == "win32":
        with pytest.raises(OutputError, match="Windows"):
            files.check_writable(tmp_path / name)
    else:
        files.check_writable(tmp_path / name)
    assert not list(tmp_path.iterdir())


@posix_only
def test_no_link_hides_an_input(tmp_path):
    (tmp_path / "films" / "inner").mkdir(parents=True)
    (film := tmp_path / "films" / "film.mkv").touch()
    (tmp_path / "plot.png").symlink_to(film)
    (tmp_path / "shortcut").symlink_to(tmp_path / "films" / "inner")
    for spelling in ("plot.png", "shortcut/../film.mkv", "new/../plot.png"):
        with pytest.raises(OutputError, match="input"):
            files.check_output(tmp_path / spelling, force=True, inputs=[film])
