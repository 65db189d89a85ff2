"""`scenecol fit-kernel`: fit the kernel detector to a user's own shot lists."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from scenecol.errors import UsageError
from scenecol.formats.reading import read_transitions
from scenecol.media.film import Film
from scenecol.media.reel import Reel
from scenecol.shots.classic.kernel import Kernel, fit
from scenecol.shots.classic.kernel_features import Settings
from scenecol.shots.classic.samples import Samples
from scenecol.support import files


def fit_kernel(
    labelled: Iterable[tuple[str | Path, str | Path]],
    out: str | Path,
    force: bool = False,
    **settings: Any,
) -> None:
    """Write weights for the detector `kernel:OUT`, from pairs of a film and its full shot list.

    The settings are the fields of `scenecol.shots.classic.kernel_features.Settings`.
    """
    out = Path(out)
    chosen = Settings(**settings)
    if out.suffix != ".safetensors":
        raise UsageError(f"{out}: is no name for weights. End it with .safetensors.")
    pairs = [(Path(film), Path(shot_list)) for film, shot_list in labelled]
    files.check_output(out, force, chain.from_iterable(pairs))
    # Every list is checked before any film is decoded.
    examples = []
    for path, shot_list in pairs:
        film = Film.open(path)
        examples.append((film, read_transitions(shot_list, film.clock)))
    scanned = ((_scan(film), transitions) for film, transitions in examples)
    files.write_bytes(out, fit(scanned, chosen))


def _scan(film: Film) -> Samples:
    return Samples(Reel.scan(film, Kernel.density, Kernel.size))
