"""How this machine reaches the web. None of it is saved in a project."""

import math
import os
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from boxhound.errors import BoxhoundError
from boxhound.files import write_file

MAX_CONCURRENCY = 512

_CONTACT = re.compile(r"(?=[!-'*-~ ]{3,200}\Z).*(\S@\S|https?://\S).*")  # printable ASCII, with no brackets


@dataclass(frozen=True)
class Settings:
    contact: str = ""
    allow_private_hosts: bool = False
    concurrency: int | None = None
    timeout: float = 60

    @classmethod
    def load(
        cls, contact: str | None = None, allow_private_hosts: bool = False, concurrency: int | None = None
    ) -> "Settings":
        """Whatever is not given comes from the environment."""
        if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
            raise BoxhoundError(f"The concurrency must be from 1 to {MAX_CONCURRENCY}, not {concurrency}.")
        contact = contact or os.environ.get("BOXHOUND_CONTACT")
        if not contact and _contact_file().is_file():
            contact = _contact_file().read_text(encoding="utf-8")
        allowed = os.environ.get("BOXHOUND_ALLOW_PRIVATE_HOSTS", "").lower() in ("1", "true", "yes")
        return cls(_checked(contact) if contact else "", allow_private_hosts or allowed, concurrency, _timeout())

    @property
    def user_agent(self) -> str:
        return f"Boxhound/{_version()} ({self.contact or 'image collector for training object detectors'})"


def remember_contact(contact: str) -> None:
    """For this user's later runs, in any project."""
    write_file(_contact_file(), _checked(contact).encode())


def _checked(contact: str) -> str:
    if not _CONTACT.fullmatch(contact := contact.strip()):
        raise BoxhoundError(
            f"The contact {contact[:80]!r} cannot be sent. Give an email address or a web page, in plain ASCII."
        )
    return contact


def _contact_file() -> Path:
    return Path(os.environ.get("BOXHOUND_CONFIG") or platformdirs.user_config_dir("boxhound"), "contact")


def _timeout() -> float:
    text = os.environ.get("BOXHOUND_TIMEOUT") or str(Settings.timeout)
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise BoxhoundError(f"BOXHOUND_TIMEOUT must be a number of seconds above 0, not {text!r}.")
    return seconds


@cache
def _version() -> str:
    return version("boxhound")
