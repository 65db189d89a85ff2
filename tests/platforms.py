"""Marks for the tests that only some systems can run."""

import sys

import pytest

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX: links, signals, limits, permissions or a shell"
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
