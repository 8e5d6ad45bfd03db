"""Tell licences apart, however they are spelled."""

import re

KINDS = ("cc0", "pd", "by", "by-sa", "by-nd", "by-nc", "by-nc-sa", "by-nc-nd")
# These allow reuse and adaptation, for any purpose.
OPEN = ("cc0", "pd", "by", "by-sa")

_SPELLED_OUT = {"attribution": "by", "sharealike": "sa", "noncommercial": "nc", "noderivs": "nd", "noderivatives": "nd"}


def kind_of(licence: str) -> str | None:
    """One of `KINDS`, for a name such as "CC BY-SA 4.0", "cc-by-nc" or "Public domain"."""
    text = re.sub(r"\b(non|no|share)[ -]", r"\1", licence.lower())
    words = [_SPELLED_OUT.get(word, word) for word in re.findall(r"cc0|[a-z]+", text)]
    words = ["cc", *words[2:]] if words[:2] == ["creative", "commons"] else words
    rest = words[1:] if words[:1] == ["cc"] else words
    if rest[:1] == ["by"]:
        kind = "-".join(term for term in ("by", "nc", "nd", "sa") if term in rest)
        return kind if kind in KINDS else None
    if rest[:1] == ["cc0"] or words[:2] == ["cc", "zero"]:
        return "cc0"
    return "pd" if rest[:1] in (["pd"], ["pdm"]) or rest[:2] == ["public", "domain"] else None


def described(kind: str, version: str = "") -> dict[str, str]:
    """The `licence` and `licence_url` of a credit."""
    if kind in ("cc0", "pd"):
        name, path = ("CC0 1.0", "zero") if kind == "cc0" else ("Public domain", "mark")
        return {"licence": name, "licence_url": f"https://creativecommons.org/publicdomain/{path}/1.0/"}
    link = f"https://creativecommons.org/licenses/{kind}/{version}/" if version else ""
    return {"licence": f"CC {kind.upper()} {version}", "licence_url": link}
