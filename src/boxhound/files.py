"""Name files safely, and write them whole or not at all."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import platformdirs

from boxhound.errors import BoxhoundError


def user_cache() -> Path:
    """For what is fetched or built once, and serves every project."""
    return Path(os.environ.get("BOXHOUND_CACHE") or platformdirs.user_cache_dir("boxhound"))


def plain_name(name: str) -> tuple[str, str]:
    """The stem and suffix of a name from outside, cut down to what makes a plain file name on every system."""
    given = PurePosixPath(re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]', "_", name.replace("\\", "/")))
    stem = given.stem.strip(". ").encode()[:120].decode(errors="ignore") or "image"
    return f"_{stem}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", stem) else stem, given.suffix


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block ends well."""
    if path.is_dir():
        raise BoxhoundError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():  # a pipe or device must be written to, never replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
