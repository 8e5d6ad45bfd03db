"""The errors that a user can do something about."""


class BoxhoundError(Exception):
    """One line that names the cause and says what to do."""


class UnreadableImageError(BoxhoundError):
    """A file that cannot be decoded as an image."""


class TooLargeError(UnreadableImageError):
    """An image with more pixels than the limit."""


class NotFoundError(BoxhoundError):
    """A class, image or answer that the project does not have."""


class NotAllowedError(BoxhoundError):
    """A link or key that does not let its holder do this."""


class NameNeededError(BoxhoundError):
    """Someone new to a shared project, who has not said who they are."""


class ExpiredError(BoxhoundError):
    """An answer that came too late to be taken."""


class StorageError(BoxhoundError):
    """The project could not be read or written. The same request may succeed later."""


def first_cause(error: BaseException) -> BaseException:
    """Tasks that fail together raise a group, whose own message names no cause."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
