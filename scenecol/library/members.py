"""Which films are in each split. The same footage is in only one of train, val and test."""

from collections.abc import Callable, Mapping, Sequence

from scenecol.library.film import StoredFilm
from scenecol.library.names import Names

# In the order of how strictly their films are held out.
DISJOINT_SPLITS = ("train", "val", "test")


def group_by_footage(films: Sequence[StoredFilm]) -> list[list[StoredFilm]]:
    """Group the films that hold the same footage."""
    parents: dict[str, str] = {}  # Ids that one film bears are joined into a tree.

    def root(key: str) -> str:
        while key in parents:
            key = parents[key]
        return key

    for film in films:
        for key in (*film.ids, film.identity.pictures or film.id):
            if root(key) != root(film.id):
                parents[root(film.id)] = root(key)
    groups: dict[str, list[StoredFilm]] = {}
    for film in films:
        groups.setdefault(root(film.id), []).append(film)
    return list(groups.values())


def resolve(
    splits: Mapping[str, Sequence[str]], films: Sequence[StoredFilm], warn: Callable[[str], None]
) -> dict[str, list[str]]:
    """Turn each member into a film's id, or leave it if the library lacks that film.

    Names that were imported before their film came may turn out to mean one film. It stays in the
    split that lists its id, or else in the one that is held out most strictly.
    """
    names = Names(films)
    members = {split: names.resolve(listed) for split, listed in splits.items()}
    as_listed = {split: set(splits[split]) for split in DISJOINT_SPLITS if split in splits}
    for group in group_by_footage(films):
        ids = {film.id for film in group}
        claims = [split for split in as_listed if ids & members[split]]
        if not claims:
            continue
        claims_by_id = [split for split in claims if ids & as_listed[split]]
        kept = (claims_by_id or claims)[-1]
        for split in claims:
            members[split] -= ids
        members[kept] |= ids
        if len(claims) > 1:
            warn(f"{group[0].name}: is listed in {' and '.join(claims)}. It is only in {kept}.")
    return {split: sorted(found) for split, found in members.items()}
