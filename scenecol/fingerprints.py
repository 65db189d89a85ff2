"""Know a file by its content."""

import hashlib
from pathlib import Path

FINGERPRINT_PIECES = 256
FINGERPRINT_PIECE_BYTES = 64 * 1024


def fingerprint(path: Path) -> str:
    """Identify a file by its size and by up to 16 MiB spread evenly through it."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    last_start = max(size, FINGERPRINT_PIECES * FINGERPRINT_PIECE_BYTES) - FINGERPRINT_PIECE_BYTES
    with path.open("rb", buffering=0) as file:
        for piece in range(FINGERPRINT_PIECES):
            file.seek(piece * last_start // (FINGERPRINT_PIECES - 1))
            digest.update(file.read(FINGERPRINT_PIECE_BYTES))
    return digest.hexdigest()[:24]
