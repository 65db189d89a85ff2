"""Fit the kernel detector to a user's own shot lists."""

from collections.abc import Iterable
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
    out, chosen = Path(out), Settings(**settings)
    if out.suffix != ".safetensors":
        raise UsageError(f"{out}: is no name for weights. End it with .safetensors.")
    pairs = [(Path(path), Path(shots)) for path, shots in labelled]
    files.check_output(out, force, [path for pair in pairs for path in pair])
    lists = []
    for path, shots in pairs:
        film = Film.open(path)
        lists.append((film, read_transitions(shots, film.clock)))
    scanned = ((Samples(Reel.scan(f, Kernel.density, Kernel.size)), found) for f, found in lists)
    files.write_bytes(out, fit(scanned, chosen))
