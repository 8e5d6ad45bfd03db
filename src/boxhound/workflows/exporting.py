"""Write a project's labelled images out as a data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from boxhound.credits import FIELDS
from boxhound.errors import BoxhoundError
from boxhound.files import write_file
from boxhound.formats.bundles import writing_into
from boxhound.formats.label_set import LabelledImage, LabelSet
from boxhound.formats.sheets import to_csv
from boxhound.formats.table import get_format
from boxhound.images import relative_names, upright_file
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.store.images import ImageRow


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
        with writing_into(out) as write:
            for done, (row, entry) in enumerate(zip(images, entries, strict=True), 1):
                write(f"images/{entry.name}", upright_file(store.images.read(row), "")[0])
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
