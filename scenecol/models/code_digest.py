"""Digests of the code of encoders and heads, so that caches notice when a class is edited."""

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

PLAIN_TYPES = (type(None), bool, int, float, complex, str, bytes, range, slice, PurePath)


def is_built_in(part: object) -> bool:
    """Whether an encoder or head, or its class, is one of scenecol's own.

    Of a user's class, we know neither all that it reads nor whether threads may share it.
    """
    kind = part if isinstance(part, type) else type(part)
    return kind.__module__.startswith("scenecol.")


def code_digest(
    cls: type, attributes: Mapping[str, object] | None = None, with_built_in: bool = False
) -> str:
    """Digest a class's compiled code, and the constants and functions that the code names.

    It follows names into the class's own package and the user's files, but into no other installed
    package.

    Args:
        attributes: those of an instance, which are digested too.
        with_built_in: also follow names into scenecol. The digest then changes with an upgrade.
    """
    flattener = _Flattener(cls.__module__.partition(".")[0], with_built_in)
    return digest_of(*flattener.flatten(cls), *flattener.flatten_attributes(attributes or {}))


class _Flattener:
    """Turns objects into plain values that are the same in every process with the same code."""

    def __init__(self, own_package: str, with_built_in: bool) -> None:
        self._own_package = own_package
        self._with_built_in = with_built_in
        # The objects by their ids. Holding them keeps an id from being given to another.
        self._visited: dict[int, object] = {}

    def flatten(self, value: object) -> Iterator[object]:
        if isinstance(value, PLAIN_TYPES):
            yield value
        elif isinstance(value, set | frozenset):
            yield sorted(ascii(list(self.flatten(member))) for member in value)
        elif isinstance(value, tuple):
            yield [list(self.flatten(member)) for member in value]
        elif id(value) not in self._visited:
            self._visited[id(value)] = value
            yield from self._flatten_object(value)
            if not callable(value):  # Whether two settings share one list makes no difference.
                del self._visited[id(value)]

    def flatten_attributes(self, attributes: Mapping[str, object]) -> Iterator[object]:
        for name, value in sorted(attributes.items()):
            if not name.startswith("__") or isinstance(value, FunctionType):
                yield name, *self.flatten(value)

    def _flatten_object(self, value: Any) -> Iterator[object]:
        if isinstance(value, list):
            yield from self.flatten(tuple(value))
        elif isinstance(value, dict):
            yield from self.flatten(tuple(value.items()))
        elif isinstance(value, type):
            yield from self._flatten_class(value)
        elif isinstance(value, property):
            yield from self.flatten(value.fget)
        elif isinstance(value, functools.partial):
            yield from self.flatten((value.func, value.args, value.keywords))
        elif isinstance(value, functools.cached_property):
            yield from self.flatten(value.func)
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_names, *self.flatten(value.co_consts)
        elif hasattr(type(value), "__array__"):  # A NumPy array or a tensor.
            array = value.detach().float().cpu() if hasattr(value, "detach") else value
            yield xxhash.xxh3_128_hexdigest(np.asarray(array).tobytes())
        elif hasattr(type(value), "state_dict"):  # A network.
            yield repr(value), *self.flatten((type(value), value.state_dict()))
        elif _wraps_function(value):
            yield from self.flatten(value.__wrapped__)
        elif isinstance(value, FunctionType) and self._follows(value.__module__):
            yield from self._flatten_function(value)
        elif self._follows(type(value).__module__):
            yield from self.flatten(type(value))
            yield from self.flatten_attributes(getattr(value, "__dict__", {}))
        else:
            yield getattr(value, "__qualname__", type(value).__qualname__)

    def _flatten_class(self, cls: type) -> Iterator[object]:
        for base in cls.__mro__:
            yield base.__qualname__
            # Encoder and Head only drive their subclasses, and their `kinds` grow with each import.
            if self._follows(base.__module__) and "kinds" not in vars(base):
                yield from self.flatten_attributes(vars(base))

    def _flatten_function(self, function: FunctionType) -> Iterator[object]:
        yield from self.flatten((function.__code__, function.__defaults__, function.__kwdefaults__))
        names = sorted(_names_in(function.__code__))
        referents = _pick(function.__globals__, names) | _closure_of(function)
        for name, value in referents.items():
            if isinstance(value, ModuleType) and self._follows(value.__name__):
                yield from self.flatten_attributes(_pick(vars(value), names))
            # A list or dict that is not named as a constant is a cache or a record of calls.
            elif name.isupper() or not isinstance(value, list | dict | set):
                yield from self.flatten(value)

    def _follows(self, module: str | None) -> bool:
        """Whether the code of this module counts, or only the names of what it defines."""
        package = (module or "").partition(".")[0]
        if package == "scenecol":
            return self._with_built_in
        if package in (self._own_package, "__main__"):
            return True
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        if not file or package in sys.stdlib_module_names:
            return False
        return not _is_installed(file)


def _wraps_function(value: object) -> bool:
    is_decorated = callable(value) and hasattr(value, "__wrapped__")
    return is_decorated or isinstance(value, staticmethod | classmethod)


def _names_in(code: CodeType) -> set[str]:
    """The globals and attributes that this code, or any function inside it, names."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names


def _pick(namespace: Mapping[str, object], names: list[str]) -> dict[str, object]:
    return {name: namespace[name] for name in names if name in namespace}


def _closure_of(function: FunctionType) -> dict[str, object]:
    closure = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is empty.
            closure[name] = cell.cell_contents
    return closure


@functools.cache
def _is_installed(file: str) -> bool:
    """Installers keep records beside the packages, in whichever folder they put them."""
    roots = [Path(entry) for entry in sys.path if Path(file).is_relative_to(entry)]
    if not roots:
        return False
    nearest = max(roots, key=lambda root: len(root.parts))
    return nearest.name in ("site-packages", "dist-packages") or any(nearest.glob("*.dist-info"))
