"""The errors that a user can do something about."""


class BoxhoundError(Exception):
    """One line that names the cause and says what to do."""


class UnreadableImageError(BoxhoundError):
    """A file that cannot be decoded as an image."""


class TooLargeError(UnreadableImageError):
    """An image with more pixels than the limit."""


class NotFoundError(BoxhoundError):
    """A class, image or answer that the project does not have."""


class StorageError(BoxhoundError):
    """The project could not be read or written. The same request may succeed later."""
