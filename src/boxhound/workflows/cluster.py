"""Run work on image files across a Ray cluster."""

import math
import os
import shutil
import socket
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.parallel import batched, single_threaded_blas
from boxhound.store.shards import Arrays, Shard

Work = Callable[[Path], Arrays]

_LARGEST_SHARD = 64  # files
_SHARDS_PER_CORE = 3  # that are under way
_RETRIES = 10
_SETTINGS = ("BOXHOUND_MODELS", "BOXHOUND_PRECISION")


@dataclass(frozen=True)
class Cluster:
    """Every node must have this Boxhound, and see the images and the folder for `shards` at the same paths."""

    address: str
    shards: Path

    def map(self, work: Work, files: Sequence[Path]) -> Generator[Arrays | UnreadableImageError, None, None]:
        """Each file's result, in order. When a worker dies, another goes on from its last finished file."""
        self.shards.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory("", "shards-", self.shards, ignore_cleanup_errors=True) as folder,
            self._connected() as ray,
        ):
            settings = {name: os.environ[name] for name in _SETTINGS if name in os.environ}
            task, shared = ray.remote(max_retries=_RETRIES)(_fill), ray.put(work)
            ours = version("boxhound")
            ahead: deque[tuple[Shard, Any]] = deque()

            def room() -> int:
                return _SHARDS_PER_CORE * max(1, int(ray.cluster_resources().get("CPU", 0)))

            def first_results() -> Iterator[Arrays | UnreadableImageError]:
                count, found = ray.get(ahead[0][1]), ahead[0][0].read()
                for each in map(found.__getitem__, range(count)):
                    yield UnreadableImageError(each["error"].item()) if "error" in each else each
                shutil.rmtree(ahead.popleft()[0].folder, ignore_errors=True)

            # Tasks left over end when they find the folder gone. Cancelling one as it finishes can abort this process.
            try:
                for number, some in enumerate(batched(files, min(_LARGEST_SHARD, math.ceil(len(files) / room())))):
                    shard, paths = Shard(Path(folder, str(number)).resolve()), [path.absolute() for path in some]
                    ahead.append((shard, task.remote(shared, paths, shard, ours, settings)))
                    while len(ahead) >= room():
                        yield from first_results()
                while ahead:
                    yield from first_results()
            except ray.exceptions.RayError as error:
                if isinstance(cause := getattr(error, "cause", error), BoxhoundError):
                    raise cause from None
                problem = (str(cause or error).strip().splitlines() or [type(error).__name__])[-1].removesuffix(".")
                raise BoxhoundError(
                    f"The cluster failed: {problem}. Check that each node has Boxhound, and run this again."
                ) from error

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise BoxhoundError("--ray needs Ray. Install Boxhound with its extra: pip install '.[ray]'") from None
        if ray.is_initialized():  # by the program that called us
            yield ray
            return
        try:
            if self.address != "auto":  # Ray itself would keep trying for many minutes
                where = urlsplit(self.address if "//" in self.address else f"//{self.address}")
                socket.create_connection((where.hostname, where.port or 0), 10).close()
            ray.init(self.address, log_to_driver=False, logging_level="ERROR")
        except (OSError, ValueError, RuntimeError) as error:
            raise BoxhoundError(
                f'No Ray cluster answers at "{self.address}" ({error}). Give its head as HOST:PORT, or "auto".'
            ) from error
        try:
            yield ray
        finally:
            ray.shutdown()


def _fill(work: Work, files: list[Path], shard: Shard, wanted: str, settings: dict[str, str]) -> int:
    """On a worker."""
    node = f"The node {socket.gethostname()}"
    if (own := version("boxhound")) != wanted:
        raise BoxhoundError(f"{node} has Boxhound {own}, not {wanted}. Install the same on every node.")
    if not shard.folder.parent.is_dir():
        raise BoxhoundError(f"{node} cannot see {shard.folder.parents[1]}. Name a shared folder with --shards.")
    os.environ.update(settings)
    done = shard.read()
    with shard.writing() as write, single_threaded_blas():
        for place, path in enumerate(files):
            if place in done:
                continue
            if not path.parent.is_dir():
                raise BoxhoundError(f"{node} cannot see {path.parent}. Mount it at that path on every node.")
            try:
                write(place, work(path))
            except UnreadableImageError as error:
                write(place, {"error": str(error)})
    return len(files)
