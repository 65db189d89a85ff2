"""The files of a library and a model that no report may replace."""

from pathlib import Path

from scenecol.library import layout
from scenecol.models.folder import DESCRIPTION, WEIGHTS, locate


def stored_paths(library: Path, model: str | Path | None) -> list[Path]:
    """A user's own reports may lie beside these, so the two folders are not given whole."""
    of_films = [
        folder for folder in library.glob("*/") if any(folder.glob(f"*/{layout.DESCRIPTION}"))
    ]
    of_model = [locate(model) / name for name in (DESCRIPTION, WEIGHTS)]
    return [library / layout.MARKER, library / layout.SPLITS, *of_films, *of_model]
