"""Whatever is outdated or damaged in a stored film is stored again, and its labels stay."""

import numpy as np
import pytest

from scenecol.errors import FilmError
from scenecol.library.film import intact
from scenecol.library.matching import check_source
from scenecol.pipeline.scan import extract
from tests.libraries import check_whole, small_film

pytestmark = pytest.mark.usefixtures("jobs")


def test_another_sound_track_is_stored_in_place_of_the_old(archive):
    before = np.array(archive.library.film("movie").log_mel)
    small_film(archive.path, hertz=880)
    assert archive.ingest().updated == ["movie"]
    film, fresh = check_whole(archive), extract(archive.path)
    assert np.array_equal(film.log_mel, fresh.log_mel) and not np.array_equal(before, fresh.log_mel)
    assert film.timeline == fresh.timeline


def test_a_film_at_another_speed_keeps_its_labelled_cuts(archive, ffmpeg):
    slower = archive.root / "slow.mkv"
    archive.replace(ffmpeg("-itsscale", 2, "-i", archive.path, "-an", "-c", "copy", slower))
    with pytest.raises(FilmError, match="other times"):
        check_source(archive.library.film("movie"))
    assert archive.ingest().updated == ["movie"]
    assert archive.state() == {"movie": ([5.6], ["test"])}
    assert not archive.library.film("movie").has_sound


@pytest.mark.parametrize("damage", [b"", b"[1]", None])
@pytest.mark.parametrize(
    "names",
    [
        *("film.json", "shots.json", "identity.json", "film.json shots.json identity.json"),
        *("keyframes.bin", "keyframes.json", "keyframes.npy", "log_mel.npy"),
    ],
)
def test_ingest_mends_a_damaged_file_and_keeps_the_labels(archive, names, damage):
    folder = archive.library.film("movie").folder
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    for path in map(folder.joinpath, names.split()):
        path.unlink() if damage is None else path.write_bytes(damage)
    archive.ingest()
    check_whole(archive)
    assert all(path.read_bytes() == before[path] for path in before if path.stem != "identity")


@pytest.mark.parametrize("span", [slice(4, 300), slice(-100, None)])
def test_a_keyframe_that_is_damaged_inside_is_noticed_and_mended(archive, span):
    path = archive.library.film("movie").folder / "keyframes.bin"
    whole, data = path.read_bytes(), bytearray(path.read_bytes())
    data[span] = bytes(len(data[span]))
    path.write_bytes(data)
    assert intact(archive.library.films()) == []
    assert archive.ingest().updated == ["movie"]
    assert path.read_bytes() == whole


def test_a_damaged_film_blocks_no_other(archive, cli):
    small_film(archive.films / "other.mkv", seed=2)
    archive.ingest()
    (archive.library.film("movie").folder / "film.json").write_text("{")
    result = cli("info", archive.folder)
    assert "other" in result.stdout and "1 films" in result.stdout
    [line] = result.stderr.splitlines()
    assert "film.json: is missing or damaged. Ingest" in line
