"""Which films are in each split. The same footage is in only one of train, val and test."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from scenecol.library.film import StoredFilm
from scenecol.library.names import Names

# Each is held out more strictly than the one before.
DISJOINT_SPLITS = ("train", "val", "test")


def group_by_footage(films: Sequence[StoredFilm]) -> list[list[StoredFilm]]:
    """Group the films that share an id or their pictures, directly or through other films."""
    parents: dict[str, str] = {}  # A union-find forest of ids and digests.

    def root(key: str) -> str:
        while key in parents:
            key = parents[key]
        return key

    for film in films:
        for key in (*film.ids, film.identity.pictures or film.id):
            if root(key) != root(film.id):
                parents[root(film.id)] = root(key)
    groups = defaultdict(list)
    for film in films:
        groups[root(film.id)].append(film)
    return list(groups.values())


def resolve_splits(
    listed: Mapping[str, Sequence[str]], films: Sequence[StoredFilm], warn: Callable[[str], None]
) -> dict[str, list[str]]:
    """Turn each listed name into a film's id, or leave it if the library lacks that film.

    Names that were imported before their film came may turn out to mean one film. It stays in the
    split that lists its id, or else in the one that is held out most strictly.
    """
    names = Names(films)
    members: dict[str, set[str]] = {split: set() for split in listed}
    for split in listed:
        for name in listed[split]:
            members[split].update([film.id for film in names.fitting(name)] or [name])

    disjoint = {split: set(listed[split]) for split in DISJOINT_SPLITS if split in listed}
    for group in group_by_footage(films):
        ids = {film.id for film in group}
        rivals = [split for split in disjoint if ids & members[split]]
        if not rivals:
            continue
        rivals_by_id = [split for split in rivals if ids & disjoint[split]]
        winner = (rivals_by_id or rivals)[-1]
        for split in rivals:
            members[split] -= ids
        members[winner] |= ids
        if len(rivals) > 1:
            warn(f"{group[0].name}: is listed in {' and '.join(rivals)}. It is only in {winner}.")
    return {split: sorted(members[split]) for split in members}
