"""What can become of a link to an image."""

from enum import StrEnum


class Outcome(StrEnum):
    ADDED = "added"
    DOWNLOADED = "downloaded"  # on disk, and still to be encoded
    COPY = "copy"
    LICENCE = "other licence"
    OPTED_OUT = "opted out"
    DEAD = "dead"
    NOT_AN_IMAGE = "not an image"
    TOO_LARGE = "too large"
    REFUSED = "refused"
    FAILED = "failed"
    WAITING = "waiting"


# A later run tries these again: the network, the host's mood or the user's settings may have changed.
PENDING = (Outcome.WAITING, Outcome.FAILED, Outcome.REFUSED)
KEPT = (Outcome.ADDED, Outcome.DOWNLOADED)
