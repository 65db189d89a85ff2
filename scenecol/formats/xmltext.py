"""XML in and out, for the formats that are built on it."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from scenecol.formats.entries import bad_line


def to_text(root: Element, doctype: str = "") -> str:
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{doctype}{body}\n'


def declares_code_page(data: bytes) -> bool:
    """Such a file goes to the parser as bytes. `UTF-8` outlives a save in another encoding."""
    return re.match(rb"<\?xml[^>]{0,40}encoding=.(?!utf)", data, re.IGNORECASE) is not None


def parse(text: str | bytes) -> Element:
    """Parse with lower-case names, no prefixes, and each element's `place`. Refuse entities."""
    builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()

    def local(name: str) -> str:
        return name.rpartition(":")[2].lower()

    def start(tag: str, attributes: dict[str, str]) -> None:
        fields = {local(name): value for name, value in attributes.items()}
        builder.start(local(tag), fields | {"place": f"line {parser.CurrentLineNumber}"})

    def refuse_entity(*declaration: object) -> None:
        raise bad_line(
            parser.CurrentLineNumber, "XML entities are not expanded. Write the text itself."
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(local(tag))
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(_declaration_first(text) if isinstance(text, str) else text, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise bad_line(error.lineno, f"the XML is broken ({cause}). Mend it.") from error
    except (LookupError, ValueError) as error:
        raise bad_line(1, "declares an encoding that cannot be read. Save it as UTF-8.") from error
    return builder.close()


def _declaration_first(text: str) -> str:
    """Blank lines may not precede the declaration, yet they still count."""
    body = text.lstrip()
    declaration, end, rest = body.partition("?>") if body.startswith("<?") else ("", "", body)
    return declaration + end + text[: len(text) - len(body)] + rest
