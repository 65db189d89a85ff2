"""Story scenes and chapters for any film.

    import scenecol
    for scene in scenecol.segment("movie.mkv").scenes:
        print(scene.start, scene.title)

The public names are listed in `__init__.pyi`, where type checkers find them. Each is imported when
it is first used, so `import scenecol` itself costs almost nothing.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
