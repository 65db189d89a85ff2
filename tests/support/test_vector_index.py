import numpy as np
import pytest

from scenecol.errors import FormatError, OutputError
from scenecol.support import vector_index as module
from scenecol.support.vector_index import empty_index, list_count, load_index, save_index
from tests.libraries import full_disk


def clustered(rows, dim=30):
    random = np.random.default_rng(0)
    points = (
        random.choice(random.normal(size=(200, dim)), rows) + random.normal(size=(rows, dim)) / 2
    )
    return np.float32(points / np.linalg.norm(points, axis=1, keepdims=True))


def index_of(points):
    index = empty_index(*points.shape, lambda: np.array_split(points, 7))
    index.add(points)
    return index


def test_a_small_index_is_exact_and_lists_no_more_than_it_holds():
    points = clustered(50)
    scores, rows = index_of(points).search(points[3], 10**12)
    assert rows.tolist() == np.argsort(-points @ points[3]).tolist()
    assert scores == pytest.approx(points[rows] @ points[3], abs=1e-6)


def test_a_large_index_reads_a_part_and_finds_the_same(monkeypatch, tmp_path):
    monkeypatch.setattr(module, "MAX_EXACT_VALUES", 0)
    monkeypatch.setattr(module, "SCANNED_VALUES", 0)
    queries, points = np.split(clustered(20_000), [50])
    save_index(index_of(points), tmp_path / "index", {"note": "kept"})
    index, record = load_index(tmp_path / "index")
    assert record["note"] == "kept"
    assert len(index.search(queries[0], len(points))[1]) < len(points) / 2
    found = [np.isin(index.search(q, 10)[1], np.argsort(-points @ q)[:10]) for q in queries]
    assert np.mean(found) >= 0.95


def test_lists_grow_with_the_root_of_the_rows():
    assert [list_count(rows, 868) for rows in (50_000, 750_000, 3_000_000)] == [0, 512, 1024]


def test_a_damaged_file_is_none_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "index"
    assert load_index(path) is None
    save_index(index_of(clustered(50)), path, {})
    whole = path.read_bytes()
    for damaged in (b"", whole[:10], whole[:60], whole[:-1], bytes(len(whole)), b"7\n"):
        path.write_bytes(damaged)
        assert load_index(path) is None
    path.write_bytes(whole.replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(FormatError, match="Upgrade"):
        load_index(path)


def test_a_full_disk_leaves_nothing(tmp_path):
    index = index_of(clustered(5000))
    with full_disk(1000), pytest.raises(OutputError, match="free space"):
        save_index(index, tmp_path / "index", {})
    assert not list(tmp_path.iterdir())
