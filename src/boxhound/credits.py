"""Where a downloaded image came from, and on what terms."""

import re
from dataclasses import dataclass, fields

UNKNOWN = "unknown"

_MAX_TEXT = 500
_MAX_URL = 4000
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


@dataclass(frozen=True, slots=True)
class Credit:
    url: str
    source: str
    title: str = ""
    author: str = ""
    licence: str = UNKNOWN
    licence_url: str = ""
    page: str = ""
    terms: str = ""  # of the source, where they bind beyond the licence

    @classmethod
    def of(cls, url: str, source: str, **given: str) -> "Credit":
        """From strangers' text: each field becomes one short line, and a link that is not to a web page is dropped."""
        tidy = {
            name: _link(text) if name in ("licence_url", "page") else one_line(text)[:_MAX_TEXT]
            for name, text in given.items()
        }
        return cls(one_line(url)[:_MAX_URL], source, **{name: text for name, text in tidy.items() if text})


FIELDS = tuple(each.name for each in fields(Credit))


def is_web_address(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text).strip()


def _link(text: str) -> str:
    text = one_line(text)
    text = f"https:{text}" if text.startswith("//") else text
    return text if is_web_address(text) and len(text) <= _MAX_URL else ""
