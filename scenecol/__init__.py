"""Story scenes and chapters for any film.

    import scenecol
    for scene in scenecol.segment("movie.mkv").scenes:
        print(scene.start, scene.title)

Each name below is imported when first used, so `import scenecol` itself costs nothing.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "segment": "pipeline",
    "detect_shots": "pipeline",
    "fit_kernel": "refit",
    "Segmenter": "pipeline",
    "save": "export",
    "read_chapters": "chapters",
    "convert_chapters": "chapters",
    "cut_clips": "chapters",
    "BreakRule": "breaks",
    "summarize": "summary.folders",
    "summarize_film": "summary.film",
    "tag": "summary.tags",
    "search": "summary.search",
    "Searcher": "summary.search",
    "finetune": "train.finetuning",
    "evaluate": "train.evaluation",
    "Library": "library",
    "ingest_films": "ingest",
    "import_features": "library.features",
    "import_labels": "labels",
    "export_labels": "labels",
    "import_movienet": "library.movienet",
    "import_splits": "library.splits",
    "pretrain": "train.pretrain.run",
    "examine": "doctor",
    "Segmentation": "timeline",
    "Scene": "timeline",
    "Shot": "timeline",
    "Transition": "timeline",
    "Selection": "scenes",
    "ScenecolError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'scenecol' has no attribute {name!r}")
    return getattr(importlib.import_module(f"scenecol.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
