"""Give a film's replacement what the file system kept beside the film."""

import ctypes
import logging
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

log = logging.getLogger("scenecol")

COPYFILE_ACL, COPYFILE_XATTR = 1 << 0, 1 << 2


def keep_attributes(film: Path, copy: Path) -> None:
    """Copy the owner, the permissions and the extended attributes, but not the times."""
    status = film.stat()
    if sys.platform != "win32":
        for owner in [(-1, status.st_gid), (status.st_uid, -1)]:
            with suppress(OSError):  # Only root gives files away, and some disks keep no owner.
                os.chown(copy, *owner)
    if sys.platform == "darwin":  # There, Python copies neither Finder's tags nor access lists.
        libc, flags = ctypes.CDLL(None, use_errno=True), COPYFILE_ACL | COPYFILE_XATTR
        if libc.copyfile(os.fsencode(film), os.fsencode(copy), None, flags):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    shutil.copystat(film, copy)
    os.utime(copy)  # so that media servers read it again
    if status.st_nlink > 1:
        log.warning(f"{film}: its other hard links keep the film as it was, without chapters.")
