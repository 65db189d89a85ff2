"""A digest of what an encoder or a head does, which its settings and weights alone do not tell."""

import functools
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from scenecol.support.fingerprints import digest_of

PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, PurePath)


def is_built_in(part: object) -> bool:
    """Of a user's own class, we know neither what it reads nor whether threads may share it."""
    return type(part).__module__.startswith("scenecol.")


def code_digest(kind: type, attributes: Mapping[str, object] | None = None) -> str:
    """Covers a class's compiled code, and the constants and functions that the code names.

    It goes into the class's own package and the user's files, but into no other installed package.
    """
    walk = _Walk(kind.__module__.partition(".")[0])
    return digest_of(*walk.value(kind), *walk.attributes(attributes or {}))


class _Walk:
    """Yields plain values, which are the same in every process that runs the same code."""

    def __init__(self, package: str) -> None:
        self._packages = {package, "scenecol"}
        self._seen: dict[int, object] = {}

    def value(self, value: object) -> Iterator[object]:
        if isinstance(value, PLAIN):
            yield value
        elif isinstance(value, set | frozenset):
            yield sorted(ascii([*self.value(member)]) for member in value)
        elif isinstance(value, tuple):
            yield [part for member in value for part in self.value(member)]
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            yield from self._compound(value)
            if not callable(value):  # Whether two settings share one list makes no difference.
                del self._seen[id(value)]

    def attributes(self, attributes: Mapping[str, object]) -> Iterator[object]:
        for name, value in sorted(attributes.items()):
            if not name.startswith("__") or isinstance(value, FunctionType):
                yield name, *self.value(value)

    def _compound(self, value: Any) -> Iterator[object]:
        if isinstance(value, list):
            yield from self.value(tuple(value))
        elif isinstance(value, dict):
            yield from self.value(tuple(value.items()))
        elif isinstance(value, type):
            for base in value.__mro__:
                yield base.__qualname__
                # Encoder and Head only drive their subclasses, and list them as they are imported.
                if self._is_ours(base.__module__) and "kinds" not in vars(base):
                    yield from self.attributes(vars(base))
        elif isinstance(value, property):
            yield from self.value(value.fget)
        elif isinstance(value, functools.partial):
            yield from self.value((value.func, value.args, value.keywords))
        elif isinstance(value, functools.cached_property):
            yield from self.value(value.func)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_names, *self.value(value.co_consts)
        elif hasattr(type(value), "__array__"):
            array = value.detach().float().cpu() if hasattr(value, "detach") else value
            yield xxhash.xxh3_128_hexdigest(np.asarray(array).tobytes())
        elif hasattr(type(value), "state_dict"):
            yield repr(value), *self.value((type(value), value.state_dict()))
        elif isinstance(value, staticmethod | classmethod) or (
            callable(value) and hasattr(value, "__wrapped__")
        ):
            yield from self.value(value.__wrapped__)
        elif isinstance(value, FunctionType) and self._is_ours(value.__module__):
            yield from self._function(value)
        elif self._is_ours(type(value).__module__):
            yield *self.value(type(value)), *self.attributes(getattr(value, "__dict__", {}))
        else:
            yield getattr(value, "__qualname__", type(value).__qualname__)

    def _function(self, function: FunctionType) -> Iterator[object]:
        code = function.__code__
        yield from self.value((code, function.__defaults__, function.__kwdefaults__))
        names = sorted(_names_in(code))
        named = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                named[name] = cell.cell_contents
        for name, value in named.items():
            if isinstance(value, ModuleType) and self._is_ours(value.__name__):
                yield from self.attributes({n: vars(value)[n] for n in names if n in vars(value)})
            # A list or dict that is not named as a constant is a cache or a record of calls.
            elif name.isupper() or not isinstance(value, list | dict | set):
                yield from self.value(value)

    def _is_ours(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        if package in self._packages or package == "__main__":
            return True
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        if not file or package in sys.stdlib_module_names:
            return False
        return not _is_installed(file)


@functools.cache
def _is_installed(file: str) -> bool:
    """Installers keep records beside the packages, in whichever folder they put them."""
    roots = [Path(entry) for entry in sys.path if Path(file).is_relative_to(entry)]
    nearest = max(roots, key=lambda root: len(root.parts), default=None)
    if nearest is None:
        return False
    return nearest.name in ("site-packages", "dist-packages") or any(nearest.glob("*.dist-info"))


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
