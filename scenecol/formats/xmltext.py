"""XML in and out, for the formats that are built on it."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from scenecol.formats.entries import bad_line

_CODE_PAGE_DECLARATION = re.compile(rb"<\?xml[^>]{0,40}encoding=.(?!utf)", re.IGNORECASE)


def add_element(parent: Element, tag: str, /, **children: object) -> Element:
    """Add an element, with a child that holds text for each keyword."""
    element = SubElement(parent, tag)
    add_texts(element, **children)
    return element


def add_texts(parent: Element, /, **children: object) -> None:
    for tag, text in children.items():
        SubElement(parent, tag).text = str(text)


def to_text(root: Element, doctype: str = "") -> str:
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{doctype}{body}\n'


def declares_code_page(data: bytes) -> bool:
    """Whether the file names an encoding other than Unicode, and so goes to `parse` as bytes.

    A declared `UTF-8` is not trusted, because it stays when the file is saved in another encoding.
    """
    return _CODE_PAGE_DECLARATION.match(data) is not None


def parse(text: str | bytes) -> Element:
    """Parse into elements whose names are in lower case and have no prefix. Refuse entities."""
    builder = ElementTree.TreeBuilder()
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        fields = {_local_name(name): value for name, value in attributes.items()}
        fields["place"] = f"line {parser.CurrentLineNumber}"
        builder.start(_local_name(tag), fields)

    def refuse_entity(*declaration: object) -> None:
        raise bad_line(
            parser.CurrentLineNumber, "XML entities are not expanded. Write the text itself."
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(_local_name(tag))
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


def place_of(element: Element) -> str:
    """Where `parse` found an element, such as "line 12", for messages."""
    return element.attrib["place"]


def _local_name(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _declaration_first(text: str) -> str:
    """Move blank lines after the declaration, where XML allows them and they are still counted."""
    body = text.lstrip()
    if not body.startswith("<?"):
        return text
    blank_lines = text[: len(text) - len(body)]
    declaration, end, rest = body.partition("?>")
    return declaration + end + blank_lines + rest
