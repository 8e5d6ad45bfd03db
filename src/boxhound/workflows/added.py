"""The report on adding images."""

from dataclasses import dataclass, field


@dataclass
class Added:
    """What became of each file and link."""

    added: int = 0
    known: int = 0
    duplicates: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)  # the reason, by path or URL
    links: dict[str, int] = field(default_factory=dict)  # how many had each outcome
