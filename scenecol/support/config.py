"""Settings: a dataclass's defaults, then presets or a YAML file, then `key=value` words."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from difflib import get_close_matches
from enum import Enum
from operator import attrgetter
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from scenecol.errors import FormatError, UsageError
from scenecol.support.text import read_text

Settings = TypeVar("Settings")

MAX_FILE_BYTES = 64 * 1024
_PACKAGE = Path(__file__).parents[1]
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def load(
    schema: type[Settings],
    name_or_file: str | Path | None = None,
    overrides: Iterable[str] = (),
    *,
    command: str,
) -> Settings:
    """Fill the dataclass `schema`. Each layer changes only the keys that it names.

    The layers are the schema's defaults, `configs/<command>/default.yaml`, the preset or file
    that is asked for, and `overrides` such as "epochs=3" or "head.width=64". Give a setting with
    a few choices as a StrEnum whose members have lower-case names. Check ranges with `require`.
    """
    presets = {path.stem: path for path in sorted((PRESETS / command).glob("*.yaml"))}
    paths = [presets["default"]] if "default" in presets else []
    if name_or_file is not None:
        paths.append(presets.get(str(name_or_file).lower(), Path(name_or_file)))
        if not paths[-1].is_file():
            raise UsageError(
                f"{name_or_file}: is neither a file nor a preset. "
                f"The presets of {command} are: {', '.join(presets)}."
            )
    settings = OmegaConf.structured(schema)
    for path in paths:
        lines: dict[str, int] = {}
        for key, node, line in _entries(schema, _parse(path)):
            try:
                if key in lines:
                    raise ValueError(f"{key} is set on line {lines[key]} too. Keep one")
                lines[key] = line
                settings = _merged(settings, schema, key, node)
            except ValueError as error:
                raise FormatError(f"{path}, line {line}: {error}.") from error
    for word in overrides:
        key, equals, text = word.partition("=")
        try:
            if not equals:
                raise ValueError("a setting needs a value. Write it as key=value")
            settings = _merged(settings, schema, _key(key), yaml.compose(text, yaml.SafeLoader))
        except (yaml.YAMLError, RecursionError) as error:
            raise UsageError(f"{word}: the value is not valid YAML. Put it in quotes.") from error
        except ValueError as error:
            raise UsageError(f"{word}: {error}.") from error
    return cast(Settings, OmegaConf.to_object(settings))


def require(holds: bool, key: str, value: object, wanted: str) -> None:
    """For a schema's `__post_init__`: `require(epochs > 0, "epochs", epochs, "1 or more")`."""
    if not holds:
        raise UsageError(f"The setting {key} is {value}. Give {wanted}.")


def require_ranges(settings: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Hold each dotted key between its low and its high, unless it is None."""
    for key, (low, high) in ranges.items():
        value = attrgetter(key)(settings)
        require(value is None or low <= value <= high, key, value, f"{low:,} to {high:,}")


def _parse(path: Path) -> yaml.Node | None:
    # YAML takes neither tabs nor the no-break spaces that come with text from a web page.
    text = read_text(path, MAX_FILE_BYTES).expandtabs(4).replace("\u00a0", " ")
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise FormatError(f"{path}, line {line}: {error.problem}. Mend the YAML.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise FormatError(f"{path}: is not YAML text. Write each as `key: value`.") from error
    if root is None or root.tag.endswith(":null"):
        return None
    if not isinstance(root, yaml.MappingNode):
        line = root.start_mark.line + 1
        raise FormatError(f"{path}, line {line}: is not a setting. Write each as `key: value`.")
    return root


def _key(text: object) -> str:
    return str(text).strip().lower().replace("-", "_")


def _entries(
    schema: Any, mapping: yaml.Node | None, prefix: str = ""
) -> Iterator[tuple[str, yaml.Node, int]]:
    """Yield dotted keys with value and line. Following the schema, it cannot loop on an alias."""
    for name, node in mapping.value if mapping else ():
        key = _key(name.value) if isinstance(name, yaml.ScalarNode) else "?"
        section = get_type_hints(schema).get(key)
        if is_dataclass(section) and isinstance(node, yaml.MappingNode):
            yield from _entries(section, node, f"{prefix}{key}.")
        else:
            yield prefix + key, node, name.start_mark.line + 1


def _types(schema: Any, prefix: str = "") -> dict[str, Any]:
    types: dict[str, Any] = {}
    for name, hint in get_type_hints(schema).items():
        types |= _types(hint, f"{prefix}{name}.") if is_dataclass(hint) else {prefix + name: hint}
    return types


def _merged(settings: Any, schema: Any, key: str, node: yaml.Node | None) -> Any:
    types = _types(schema)
    if key not in types:
        close = get_close_matches(key, types, 1)
        advice = f"Use {close[0]}" if close else f"The settings are: {', '.join(types)}"
        raise ValueError(f"there is no setting {key}. {advice}")
    hint = get_args(types[key])[0] if isinstance(types[key], UnionType) else types[key]
    try:
        change = _value(node, hint)
        for part in reversed(key.split(".")):
            change = {part: change}
        return OmegaConf.merge(settings, change)
    except (OmegaConfBaseException, ValueError) as error:
        raise ValueError(f"{key} cannot have that value. Give {_describe(hint)}") from error


def _value(node: yaml.Node | None, hint: Any) -> Any:
    if node is None or node.tag.endswith(":null"):
        return None
    if get_origin(hint) not in (list, tuple):
        return _scalar(node.value, hint)
    if isinstance(node, yaml.ScalarNode):
        items = re.findall(r"[^,;\s]+", node.value)
    else:
        items = [getattr(item, "value", None) for item in node.value]
    return [_scalar(item, get_args(hint)[0]) for item in items]


def _scalar(text: object, hint: Any) -> Any:
    # OmegaConf would read "${...}" as a look-up, even of the environment, and "???" as unset.
    if not isinstance(text, str) or "${" in text or text == "???":
        raise ValueError(text)
    if hint is float:
        number = float(text.replace(",", "."))
        may_be_thousands = re.fullmatch(r"[1-9]\d{0,2},\d{3}", text)
        if may_be_thousands or not math.isfinite(number):
            raise ValueError(text)
        return number
    return text if hint is str else text.lower()


def _describe(hint: Any) -> str:
    if get_origin(hint) in (list, tuple):
        return f"a list, each item {_describe(get_args(hint)[0])}"
    if issubclass(hint, Enum):
        return f"one of: {', '.join(hint.__members__)}"
    return {int: "a whole number", float: "a number", bool: "true or false"}.get(hint, "plain text")
