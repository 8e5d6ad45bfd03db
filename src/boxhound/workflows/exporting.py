"""Write a project's labelled images out as a data set."""

import io
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from boxhound.credits import FIELDS
from boxhound.errors import BoxhoundError
from boxhound.files import replacing, write_file
from boxhound.formats.label_set import LabelledImage, LabelSet
from boxhound.formats.sheets import to_csv
from boxhound.formats.table import get_format
from boxhound.images import load_image, relative_names
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.store.images import ImageRow

_MARK = ".boxhound-export"


@dataclass(frozen=True)
class Exported:
    images: int
    boxes: int
    incomplete: int  # left out: labelled for some of the classes only
    missing: list[str]  # left out: their files have been moved or changed


def export_labels(
    store: Store, out: Path, format: str, classes: Sequence[str] | None = None, progress: Progress = silent
) -> Exported:
    """To a folder or .zip with the images, or to a label file alone if `out` has that file's suffix."""
    writer = get_format(format)
    with store.database.transaction(write=False):
        chosen = [store.classes.get(name) for name in classes] if classes else store.classes.all()
        names = [each.name for each in chosen]
        labels = {image: given.only(names) for image, given in store.answers.labels().items()}
        # An image not asked about every class would pass for background in the others.
        images = [row for row in store.images.some(labels).values() if labels[row.id].answered == set(names)]
    if not images:
        if not any(given.answered for given in labels.values()):
            raise BoxhoundError("No image is labelled, so there is nothing to export. Label some first.")
        scarcest = min(names, key=lambda name: sum(name in given.answered for given in labels.values()))
        raise BoxhoundError(
            f'No image is labelled for every class; "{scarcest}" has the fewest. Label more, or choose with --class.'
        )

    incomplete = sum(bool(given.answered or len(given.boxes)) for given in labels.values()) - len(images)
    labels_only = out.suffix.lower() == Path(writer.file_name).suffix
    missing = {row.id: row.name for row in images if not labels_only and not store.images.locate(row)}
    if not (images := [row for row in images if row.id not in missing]):
        raise BoxhoundError("The labelled images have been moved or changed. Add the folder where they are now.")

    entries = [
        LabelledImage(name, labels[row.id], row.width, row.height, row.sha256, store.links.credit(row.sha256))
        for row, name in zip(images, file_names(store, images), strict=True)
    ]
    content = writer.write(LabelSet({each.name: each.description for each in chosen}, entries))
    if labels_only:
        write_file(out, content)
    else:
        with (_into_zip if out.suffix.lower() == ".zip" else _into_folder)(out) as write:
            for done, (row, entry) in enumerate(zip(images, entries, strict=True), 1):
                write(f"images/{entry.name}", _upright(store.images.read(row)))
                progress("Exporting", done, len(images))
            write(writer.file_name, content)
            if credits := [(f"images/{entry.name}", *astuple(entry.credit)) for entry in entries if entry.credit]:
                write("credits.csv", to_csv(("image", *FIELDS), credits).encode())
    return Exported(len(images), sum(len(entry.labels.boxes) for entry in entries), incomplete, [*missing.values()])


def file_names(store: Store, images: Sequence[ImageRow]) -> list[str]:
    # Downloads and dropped images each sit in a folder of their own, which means nothing outside the project.
    paths = {row: next(iter(store.images.paths(row)), store.own_images) for row in images}
    homes = store.own_images, store.downloads
    outside = [row for row, path in paths.items() if not any(map(path.is_relative_to, homes))]
    relative = dict(zip(outside, relative_names([paths[row] for row in outside]), strict=True))
    names = [relative.get(row, row.name) for row in images]
    uses = Counter(name.casefold() for name in names)
    return [n if uses[n.casefold()] == 1 else f"{row.sha256[:12]}/{n}" for row, n in zip(images, names, strict=True)]


def _upright(content: bytes) -> bytes:
    """Many tools ignore an EXIF rotation, so it is applied to the pixels."""
    if not load_image(content, least_side=1).rotated:
        return content
    pixels, out = load_image(content).pixels, io.BytesIO()
    pixels.info.clear()
    pixels.save(out, "JPEG" if content.startswith(b"\xff\xd8") else "PNG", quality=95, subsampling=0)
    return out.getvalue()


@contextmanager
def _into_zip(out: Path) -> Iterator[Callable[[str, bytes], object]]:
    with replacing(out) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        yield archive.writestr


@contextmanager
def _into_folder(out: Path) -> Iterator[Callable[[str, bytes], object]]:
    if out.exists() and not (out / _MARK).exists() and (out.is_file() or any(out.iterdir())):
        raise BoxhoundError(f"{out} already holds something else. Name a new or empty folder.")

    write_file(out / _MARK, b"")
    yield lambda name, content: write_file(out / name, content)
