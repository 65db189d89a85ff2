"""The files of a library and a model that no report may replace."""

from pathlib import Path

from scenecol.library import layout
from scenecol.models.folder import model_files


def stored_paths(library: Path, model: str | Path | None) -> list[Path]:
    """List scenecol's own files in both folders. A user may keep reports beside them."""
    of_films = [
        folder for folder in library.glob("*/") if any(folder.glob(f"*/{layout.DESCRIPTION}"))
    ]
    return [library / layout.MARKER, library / layout.SPLITS, *of_films, *model_files(model)]
