"""A library: a folder with a sub-folder for each film, and the importers that fill it."""

from scenecol.library.film import Labels, StoredFilm
from scenecol.library.store import Library

__all__ = ["Labels", "Library", "StoredFilm"]
