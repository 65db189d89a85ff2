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
    "fit_kernel": "workflows.fit_kernel",
    "Segmenter": "pipeline",
    "save": "formats.outputs",
    "read_chapters": "workflows.chapters",
    "convert_chapters": "workflows.chapters",
    "cut_clips": "workflows.chapters",
    "BreakRule": "timeline.breaks",
    "summarize": "workflows.summarize",
    "summarize_film": "summary.film",
    "tag": "workflows.tag",
    "search": "summary.search",
    "Searcher": "summary.search",
    "finetune": "train.finetune.run",
    "evaluate": "train.evaluation",
    "Library": "library.store",
    "ingest_films": "workflows.ingest",
    "import_features": "library.importers.features",
    "import_labels": "workflows.labels",
    "export_labels": "workflows.labels",
    "import_movienet": "library.importers.movienet",
    "import_splits": "library.importers.splits",
    "pretrain": "train.pretrain.run",
    "examine": "doctor",
    "Segmentation": "timeline.segmentation",
    "Scene": "timeline.values",
    "Shot": "timeline.values",
    "Transition": "timeline.values",
    "Selection": "timeline.selection",
    "ScenecolError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'scenecol' has no attribute {name!r}")
    return getattr(importlib.import_module(f"scenecol.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
