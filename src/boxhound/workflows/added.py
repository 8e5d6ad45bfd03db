"""The report on adding images."""

from dataclasses import dataclass, field


@dataclass
class Added:
    """What became of each file and link."""

    added: int = 0
    glanced: int = 0  # of those, the ones that get windows only if they prove promising
    known: int = 0
    duplicates: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)  # the reason, by path or URL
    links: dict[str, int] = field(default_factory=dict)  # how many had each outcome
