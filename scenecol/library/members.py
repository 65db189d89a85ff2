"""Which films are in each split. The same footage is in only one of train, val and test."""

from collections.abc import Callable, Mapping, Sequence

from scenecol.library.film import StoredFilm
from scenecol.library.names import Names

# In the order of how strictly their films are held out.
DISJOINT_SPLITS = ("train", "val", "test")


def families(films: Sequence[StoredFilm]) -> list[list[StoredFilm]]:
    """Group the films that hold the same footage."""
    leaders: dict[str, str] = {}

    def leader(key: str) -> str:
        while key in leaders:
            key = leaders[key]
        return key

    for film in films:
        for key in (*film.ids, film.identity.pictures or film.id):
            if leader(key) != leader(film.id):
                leaders[leader(film.id)] = leader(key)
    groups: dict[str, list[StoredFilm]] = {}
    for film in films:
        groups.setdefault(leader(film.id), []).append(film)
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
    for family in families(films):
        ids = {film.id for film in family}
        claims = [split for split in as_listed if ids & members[split]]
        if not claims:
            continue
        kept = ([split for split in claims if ids & as_listed[split]] or claims)[-1]
        for split in claims:
            members[split] -= ids
        members[kept] |= ids
        if len(claims) > 1:
            warn(f"{family[0].name}: is listed in {' and '.join(claims)}. It is only in {kept}.")
    return {split: sorted(found) for split, found in members.items()}
