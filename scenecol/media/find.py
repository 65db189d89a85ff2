"""Find the films that a list of files and folders stands for."""

import glob
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple

from scenecol.errors import FilmError
from scenecol.support import files

_SUFFIXES = (
    ".264 .265 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m1v .m2t .m2ts .m2v "
    ".m4v .mkv .mod .mov .mp4 .mpe .mpeg .mpg .mts .mxf .nut .ogm .ogv .qt .rm .rmvb .tod .ts .vob "
    ".webm .wmv .wtv .y4m"
)
FILM_SUFFIXES = frozenset(_SUFFIXES.split())
# Folders that a system, a NAS or an application keeps for itself, as lower-case patterns.
SYSTEM_FOLDERS = (
    *("[#@$]recycle*", "recycle?bin", "network recycle bin*", "recycler", "recycled"),
    *("trashbox", "network trash folder", "lost+found", "found.[0-9][0-9][0-9]"),
    *("[#@~]snapshot", "[#@~]snapshots", "@recently-snapshot", "@sharesnap", "@gmt-*"),
    *("backups.backupdb", "system volume information", "temporary items", "__macosx"),
    *("@eadir", "@syno*", "@tmp", "@transcode", "@__thumb", "plex versions"),
    *("*.photoslibrary", "*.imovielibrary", "*.fcpbundle"),
)
# Jellyfin and Emby leave out a folder that holds the first, and Kodi the second.
IGNORE_MARKERS = (".ignore", ".nomedia")
log = logging.getLogger("scenecol")


class FoundFilm(NamedTuple):
    """`relpath` is the path below the folder that was given, or the name of a file given itself."""

    path: Path
    relpath: Path


def find_films(inputs: Iterable[str | Path], exclude: Iterable[str] | str = ()) -> list[FoundFilm]:
    """List the given files and the films anywhere below the given folders, each one once.

    A file is taken as given, so that a bad one gets its own error later. Files and folders that
    fit a glob of `exclude` are left out.
    """
    paths = [Path(given) for given in inputs]
    globs = [exclude] if isinstance(exclude, str) else list(exclude)
    found: dict[str, FoundFilm] = {}
    for given in paths:
        if is_excluded(given, globs):
            continue
        if not given.is_dir():
            films = [FoundFilm(given, Path(given.name))]
        elif len(paths) > 1 and is_off_limits(given):
            continue  # A shell's wildcard names these too. Only one that is given alone is meant.
        else:
            films = [FoundFilm(path, path.relative_to(given)) for path in _walk(given, globs)]
            if not films and not globs:
                raise FilmError(f"{given}: this folder holds no video file. Check the path.")
        for film in films:
            found.setdefault(os.path.realpath(film.path), film)
    if paths and not found:
        raise FilmError(f"{paths[0]}: no video file is left to read. Check the path and --exclude.")
    return list(found.values())


def is_excluded(path: Path, globs: Sequence[str]) -> bool:
    """A glob is compared with the name or, if it has a slash, with the end of the path."""
    return any(_fits(path, PurePath(pattern)) for pattern in globs)


def _fits(path: Path, pattern: PurePath) -> bool:
    if pattern.parts[:1] == ("..",):
        pattern = _absolute(pattern)
    text = _absolute(path).as_posix()
    wanted = pattern.as_posix()
    if len(pattern.parts) == 1:
        text = path.name
    elif not pattern.is_absolute():
        wanted = f"*/{wanted}"
    # `/**/` may stand for no folder at all, and "Film [2019]" may be meant to the letter.
    spellings = wanted, wanted.replace("/**/", "/"), wanted.replace("[", glob.escape("["))
    return any(fnmatchcase(text.casefold(), spelling.casefold()) for spelling in spellings)


def _absolute(path: PurePath) -> PurePath:
    """Without `..`, but with links as the user wrote them."""
    return PurePath(os.path.normpath(Path(path).absolute()))


def _walk(top: Path, globs: Sequence[str]) -> Iterator[Path]:
    """Yield the films below `top`. Links are followed, but no folder is searched twice."""

    def searchable(folder: str, names: list[str]) -> list[Path]:
        # Hidden entries are unfinished outputs, bins and resource forks.
        visible = [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        kept = [path for path in visible if not is_excluded(path, globs)]
        return [path for path in kept if not _leads_into_system_folder(path, top)]

    seen = set()
    for folder, folders, names in os.walk(top, onerror=_warn, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in seen:
            folders.clear()
            continue
        seen.add(real_folder)
        folders[:] = [path.name for path in searchable(folder, folders) if not is_off_limits(path)]
        for path in searchable(folder, names):
            if path.suffix.lower() in FILM_SUFFIXES:
                yield path


def is_off_limits(folder: Path) -> bool:
    """Say whether a folder is a bin, a snapshot or the like, or is marked to be left out."""
    for marker in IGNORE_MARKERS:
        if os.path.lexists(folder / marker):
            log.info(f"{folder}: is skipped, because it holds {marker}.")
            return True
    return _is_system_folder(folder)


def _is_system_folder(folder: Path) -> bool:
    return any(fnmatchcase(folder.name.lower(), pattern) for pattern in SYSTEM_FOLDERS)


def _leads_into_system_folder(path: Path, top: Path) -> bool:
    """Say whether `path` is a link into a system folder, other than one that holds `top`."""
    if not os.path.islink(path):  # noqa: PTH114 (Path's own raises in a folder that we may not enter)
        return False
    target = files.real_path(path)
    real_top = files.real_path(top)
    entered = [
        folder for folder in (target, *target.parents) if not real_top.is_relative_to(folder)
    ]
    return any(map(_is_system_folder, entered))


def _warn(error: OSError) -> None:
    log.warning(f"{error.filename}: cannot be searched ({error.strerror}). Check its permissions.")
