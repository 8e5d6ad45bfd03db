"""Encode files on many threads or machines, but save them in order, so the same folder always gives the same ids."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from boxhound.errors import UnreadableImageError
from boxhound.images import read_bytes
from boxhound.outcomes import Outcome
from boxhound.parallel import parallel_map
from boxhound.store.images import digest
from boxhound.store.shards import Arrays
from boxhound.workflows.cluster import Cluster
from boxhound.workflows.encoding import Encoded, encode
from boxhound.workflows.methods import get_method
from boxhound.workflows.pool import Pool

Read = tuple[str, Encoded | None]  # a file's hash, and what was made of it unless that was known already
Counted = Literal["added", "duplicates"]

_GLANCES_AT_ONCE = 32  # in one transaction: waiting for the disk can take longer than a glance
_CLAIMS = 1024


class File(NamedTuple):
    path: Path
    size: int
    modified_ns: int
    downloaded: bool


class Intake:
    def __init__(self, pool: Pool, windows: bool, cluster: Cluster | None) -> None:
        self._pool, self._store, self._windows, self._cluster = pool, pool.store, windows, cluster
        self._needed = pool.records if windows else pool.looks.records
        self._claims = [threading.Lock() for _ in range(_CLAIMS)]
        self._unsaved: dict[str, Encoded] = {}

    def take(self, files: Sequence[File]) -> Generator[tuple[File, Counted | Exception], None, None]:
        """What became of each file, once that is saved."""
        batch: list[tuple[File, Read]] = []
        with closing(self._on_cluster(files) if self._cluster else parallel_map(self._read, files)) as results:
            for file, result in zip(files, results, strict=True):
                if isinstance(result, Exception):
                    yield file, result
                elif file.downloaded and not result[0].startswith(file.path.parent.name):
                    yield file, UnreadableImageError("the download was damaged")
                else:
                    batch.append((file, result))
                    # One that is compared must be there for the next to be compared with.
                    if self._windows or file.downloaded or len(batch) >= _GLANCES_AT_ONCE:
                        yield from self._save(batch)
                        batch = []
        yield from self._save(batch)

    def _read(self, file: File) -> Read | Exception:
        try:
            sha256 = digest(content := read_bytes(file.path))
            with self._claims[hash(sha256) % _CLAIMS]:  # an identical file waits here
                if not (encoded := self._unsaved.get(sha256)) and not self._is_known(sha256):
                    encoded = self._unsaved[sha256] = encode(self._pool.method, content, self._windows, file.downloaded)
        except UnreadableImageError as error:
            return error
        return sha256, encoded

    def _on_cluster(self, files: Sequence[File]) -> Generator[Read | Exception, None, None]:
        assert self._cluster
        work = partial(_read_remotely, self._store.features, self._windows, any(file.downloaded for file in files))
        with closing(self._cluster.map(work, [file.path for file in files])) as results:
            for each in results:
                yield each if isinstance(each, Exception) else (each["sha256"].item(), Encoded.from_arrays(each))

    def _is_known(self, sha256: str) -> bool:
        return bool((image := self._store.images.find(sha256)) and self._needed.has(image))

    def _save(self, batch: list[tuple[File, Read]]) -> list[tuple[File, Counted]]:
        """A download that copies another image is dropped; no other file ever is."""
        store, copies, fresh = self._store, self._pool.copies, {}
        matches = {
            sha256: copies.matches(encoded.look, encoded.fingerprint)
            for _, (sha256, encoded) in batch
            if encoded and encoded.fingerprint and not store.images.find(sha256)
        }
        outcomes: list[tuple[File, Counted]] = []
        with store.database.transaction():
            for file, (sha256, encoded) in batch:
                if file.downloaded and any(each.copy for each in matches.get(sha256, {}).values()):
                    self._drop(file.path)
                    outcomes.append((file, "duplicates"))
                    continue
                outcomes.append((file, "duplicates" if sha256 in fresh or self._is_known(sha256) else "added"))
                if encoded:
                    image = store.images.add(sha256, file.path.name, *encoded.size, file.downloaded)
                    fresh[sha256] = image, encoded
                    if encoded.fingerprint and sha256 in matches:
                        copies.add(image.id, encoded.fingerprint, matches[sha256])
                store.images.link(store.images.get(sha256), file.path, file.size, file.modified_ns)
                if file.downloaded:
                    store.links.conclude(file.path, Outcome.ADDED)
            self._pool.keep(list(fresh.values()))
        for _, (sha256, _) in batch:
            self._unsaved.pop(sha256, None)
        return outcomes

    def _drop(self, path: Path) -> None:
        self._store.links.conclude(path, Outcome.COPY, "the project has it in another size, quality or crop")
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()


def _read_remotely(features: str, windows: bool, compared: bool, path: Path) -> Arrays:
    content = read_bytes(path)
    return {"sha256": digest(content), **encode(get_method(features), content, windows, compared).to_arrays()}
