"""XML, read without trusting it, and written so that names stay text."""

import re
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from boxhound.errors import BoxhoundError

MAX_BYTES = 200_000_000

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse_xml(content: bytes) -> Element:
    """Tags are in lower case, with no namespace."""
    if len(content) > MAX_BYTES:
        raise BoxhoundError(f"it is over the limit of {MAX_BYTES // 10**6} MB for XML. Export it in parts.")
    try:
        root = fromstring(content.lstrip())
    except DefusedXmlException as error:
        raise BoxhoundError("it declares XML entities, which are refused. Take out its DOCTYPE.") from error
    except (ParseError, ValueError, LookupError) as error:
        raise BoxhoundError(f"this is not valid XML ({error}). Mend it, or export it again.") from error
    for each in root.iter():
        each.tag = each.tag.rpartition("}")[2].lower()
    return root


def text_of(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def child(parent: Element, tag: str, text: object = None, /, **attributes: Any) -> Element:
    made = SubElement(parent, tag, {key: _FORBIDDEN.sub("_", str(value)) for key, value in attributes.items()})
    made.text = None if text is None else _FORBIDDEN.sub("_", str(text))
    return made


def children(parent: Element, **texts: object) -> None:
    for tag, text in texts.items():
        child(parent, tag, text)


def to_xml(root: Element, declared: bool = True) -> bytes:
    indent(root)
    return tostring(root, "utf-8", xml_declaration=declared) + b"\n"
