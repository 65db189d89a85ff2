"""Remake scenecol/assets/shots/kernel.safetensors.

Usage: python scripts/train_kernel.py FOOTAGE WORK
FOOTAGE and WORK are as for fit_detectors.py.
"""

import argparse
from pathlib import Path

from fit_detectors import corpus

from scenecol.shots.classic.kernel import fit
from scenecol.shots.classic.kernel_features import Settings
from scenecol.shots.detector import WEIGHTS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS["kernel"])
    arguments = parser.parse_args()
    real, synthetic = corpus(arguments.footage, arguments.work)
    films = [(example.samples, example.truth) for example in real + synthetic]
    arguments.out.write_bytes(fit(films, Settings()))


if __name__ == "__main__":
    main()
