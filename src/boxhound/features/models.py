"""Fetch the published weights, build each network from them once, and keep it."""

import hashlib
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from boxhound.errors import BoxhoundError
from boxhound.files import user_cache, write_file
from boxhound.parallel import Progress

_GRAPH_VERSION = 2  # raise it when a builder changes


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    files: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]


OWL_VIT = Published(
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    ("vocab.json", "merges.txt", "model.safetensors"),
)
DINO = Published("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", ("model.safetensors",))


def built(model: Published, name: str, build: Callable[[Path], bytes], progress: Progress) -> Path:
    """The cached file `name`, which `build` makes from the folder of the model's files."""
    cache = user_cache()
    folder = _named_folder(model)
    origin = model.revision
    if folder:
        stat = (folder / "model.safetensors").stat()
        origin = hashlib.sha256(repr((folder.resolve(), stat.st_size, stat.st_mtime_ns)).encode()).hexdigest()
    path = cache / f"{model.name}-{origin[:10]}-v{_GRAPH_VERSION}-{name}"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "building.lock"):
            if not path.exists():
                _build(model, folder or _download(model, progress), build, path, progress)
    return path


def _build(model: Published, folder: Path, build: Callable[[Path], bytes], path: Path, progress: Progress) -> None:
    from safetensors import SafetensorError

    stage = f"Preparing {model.name}"
    progress(stage, 0, 1)
    try:
        content = build(folder)
    except SafetensorError as error:
        raise BoxhoundError(f"{folder} does not hold {model.repository} ({error}). Download it again.") from error
    write_file(path, content)
    progress(stage, 1, 1)


def _named_folder(model: Published) -> Path | None:
    root = os.environ.get("BOXHOUND_MODELS")
    if not root:
        return None
    folder = Path(root, model.name)
    for file in model.files:
        if not (folder / file).is_file():
            raise BoxhoundError(f"{folder / file} is missing. Copy it there from huggingface.co/{model.repository}.")
    return folder


def _download(model: Published, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import logging
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def display(self, *_: Any, **__: Any) -> None:
            if (self.total or 0) > 10**7:
                progress(f"Downloading {model.name} (MB)", self.n // 10**6, self.total // 10**6)

    logging.set_verbosity_error()
    try:
        paths = [hf_hub_download(model.repository, f, revision=model.revision, tqdm_class=Bar) for f in model.files]
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise BoxhoundError(
            f"Could not download {model.repository} ({type(error).__name__}). "
            "Connect to the internet once, or name a folder of models with --models."
        ) from error
    return Path(paths[0]).parent
