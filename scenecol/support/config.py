"""Settings from presets, a YAML file and `key=value` words.

OmegaConf parses them, checks their types and merges them. This module accepts the various ways in
which people type them, and words the errors.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from difflib import get_close_matches
from enum import EnumType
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

TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false"}
# YAML reads 010 as octal and 1:30 as 90, so such a value is put in quotes before it is parsed.
NOT_DECIMAL = re.compile(
    r"""(?P<opening> [=\[]\ * | [:,-]\ + )
        (?P<number> 0\d+ | \d+(:\d+)+ )
        (?= \ * ([\],\#] | $) )""",
    re.VERBOSE | re.MULTILINE,
)
QUOTED = r"\g<opening>'\g<number>'"
MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def load(
    schema: type[Settings],
    name_or_file: str | Path | None = None,
    overrides: Iterable[str] = (),
    *,
    command: str,
) -> Settings:
    """Fill the dataclass `schema`. Each layer changes only the keys that it names.

    The layers are `configs/<command>/default.yaml`, the preset or file that is asked for, and
    `overrides` such as "epochs=3" or "mlp.context=4". Give a setting with a few choices as a
    StrEnum whose members have lower-case names. Check ranges with `require`.
    """
    types = _types_by_key(schema)
    settings = OmegaConf.structured(schema)
    OmegaConf.set_readonly(settings, False)  # The schema may be frozen.
    _apply_file(settings, types, PRESETS / command / "default.yaml")
    if name_or_file is not None:
        _apply_file(settings, types, _find_file(name_or_file, command))
    for word in overrides:
        _apply_override(settings, types, word)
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


def _find_file(name_or_file: str | Path, command: str) -> Path:
    presets = {path.stem: path for path in sorted((PRESETS / command).glob("*.yaml"))}
    path = presets.get(str(name_or_file).lower(), Path(name_or_file))
    if not path.is_file():
        raise UsageError(
            f"{name_or_file}: is neither a file nor a preset. "
            f"The presets of {command} are: {', '.join(presets)}."
        )
    return path


def _apply_file(settings: Any, types: dict[str, Any], path: Path) -> None:
    # YAML takes neither tabs nor the no-break spaces that come with text from a web page.
    text = read_text(path, MAX_FILE_BYTES).expandtabs(4).replace("\u00a0", " ")
    try:
        layer = OmegaConf.create(NOT_DECIMAL.sub(QUOTED, text))
        entries = list(_flatten(OmegaConf.to_container(layer), types))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = str(error.problem).partition(". ")[0].rstrip(".")
        raise FormatError(f"{path}, line {line}: {cause}. Mend the YAML.") from error
    except Exception as error:  # OmegaConf passes on whatever building a value raises.
        raise FormatError(f"{path}: is not YAML text. Write each as `key: value`.") from error
    keys = [key for key, _ in entries]
    for key, value in entries:
        try:
            if keys.count(key) > 1:
                raise ValueError(f"{key} is set twice. Keep one")
            _update(settings, types, key, value)
        except ValueError as error:
            raise FormatError(f"{path}, line {_line_of(key, text)}: {error}.") from error


def _apply_override(settings: Any, types: dict[str, Any], word: str) -> None:
    if "=" not in word:
        raise UsageError(f"{word}: a setting needs a value. Write it as key=value.")
    try:
        layer = OmegaConf.from_dotlist([NOT_DECIMAL.sub(QUOTED, word)])
    except Exception as error:
        raise UsageError(f"{word}: the value is not valid YAML. Put it in quotes.") from error
    try:
        for key, value in _flatten(OmegaConf.to_container(layer), types):
            _update(settings, types, key, value)
    except ValueError as error:
        raise UsageError(f"{word}: {error}.") from error


def _types_by_key(schema: Any, prefix: str = "") -> dict[str, Any]:
    """Return the type of each dotted key, where `int | None` counts as `int`."""
    types: dict[str, Any] = {}
    for name, hint in get_type_hints(schema).items():
        if is_dataclass(hint):
            types |= _types_by_key(hint, f"{prefix}{name}.")
        else:
            types[prefix + name] = get_args(hint)[0] if isinstance(hint, UnionType) else hint
    return types


def _flatten(section: Any, types: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value with its dotted key, in lower case and with underscores for hyphens."""
    for name, value in section.items():
        key = prefix + str(name).strip().lower().replace("-", "_")
        if value and isinstance(value, dict) and key not in types:
            yield from _flatten(value, types, f"{key}.")
        else:
            yield key, value


def _update(settings: Any, types: dict[str, Any], key: str, value: Any) -> None:
    """Set one key, or raise ValueError with the cause and the remedy."""
    if key not in types:
        if ":" in key or "=" in key:
            raise ValueError("is not a setting. Write each as `key: value`")
        close = get_close_matches(key, types, n=1)
        advice = f"Use {close[0]}" if close else f"The settings are: {', '.join(types)}"
        raise ValueError(f"there is no setting {key}. {advice}")
    try:
        # OmegaConf would read "${...}" as a look-up, even of the environment, and "???" as unset.
        if "${" in str(value) or "???" in str(value):
            raise ValueError(value)
        change = OmegaConf.create()
        OmegaConf.update(change, key, None if value is None else _normalised(value, types[key]))
        settings.merge_with(change)
    except (OmegaConfBaseException, ValueError) as error:
        raise ValueError(f"{key} cannot have that value. Give {_describe(types[key])}") from error


def _normalised(value: Any, hint: Any) -> Any:
    """Allow a list without brackets, a decimal comma, and any letter case in a choice."""
    if get_origin(hint) is list:
        if not isinstance(value, list):
            value = re.findall(r"[^,;\s]+", value) if isinstance(value, str) else [value]
        return [_normalised(item, get_args(hint)[0]) for item in value]
    if hint is str and type(value) not in (str, int):  # YAML has made `on` True, or 1.10 1.1.
        raise ValueError(value)
    if hint is str or get_origin(hint) is dict:
        return value
    text = str(value).lower()
    if hint is not float:
        return text
    number = float(text.replace(",", "."))
    if MAY_BE_THOUSANDS.fullmatch(text) or not math.isfinite(number):
        raise ValueError(text)
    return number


def _describe(hint: Any) -> str:
    if get_origin(hint) is dict:
        return "names with plain values"
    if get_origin(hint) is list:
        return f"a list, each item {_describe(get_args(hint)[0])}"
    if isinstance(hint, EnumType):
        return f"one of: {', '.join(hint.__members__)}"
    return TYPE_NAMES.get(hint, "plain text")


def _line_of(key: str, text: str) -> int:
    """Find the line that sets a dotted key, since OmegaConf does not keep it."""
    lines = [line.partition("#")[0] for line in text.lower().replace("-", "_").split("\n")]
    number = 0
    for name in key.split("."):
        sets_name = re.compile(rf"(?<!\w){re.escape(name)}['\" ]*[:.]")
        number = next((n for n in range(number, len(lines)) if sets_name.search(lines[n])), number)
    return number + 1
