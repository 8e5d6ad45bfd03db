"""Write a project's labelled images out as a data set."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boxhound.boxes import Labels
from boxhound.credits import FIELDS
from boxhound.errors import BoxhoundError
from boxhound.files import write_file
from boxhound.formats.bundles import check_place, writing_into
from boxhound.formats.labels import manifest
from boxhound.formats.labels.label_set import PREDICTED, TRAIN, VALIDATION, LabelledImage, LabelSet
from boxhound.formats.labels.table import FORMATS
from boxhound.formats.sheets import to_csv
from boxhound.images import naming, portable_file
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store import Store
from boxhound.store.images import ImageRow
from boxhound.workflows.exports.naming import file_names, portable_stems
from boxhound.workflows.exports.request import Exported, Request

if TYPE_CHECKING:
    from boxhound.workflows.pool import Pool

_USUAL_SHARE = 0.2
_FILE_SUFFIXES = (".json", ".xml", ".csv", ".txt", ".yaml")


def export_data_set(
    store: Store, request: Request, pool: "Callable[[], Pool]", progress: Progress = silent
) -> Exported:
    """To a folder or .zip with the images, or to a label file alone if `out` has that file's suffix."""
    out, format, notices = request.out, FORMATS[request.format], list[str]()
    if not (alone := out.suffix.lower() in _FILE_SUFFIXES and not out.is_dir()):
        check_place(out)
    elif out.suffix.lower() != Path(format.file_name).suffix:
        other = f", or a {Path(format.file_name).suffix} for the labels alone" if format.file_name else ""
        raise BoxhoundError(f"{format.title} cannot be written as {out.name}. Name a folder or a .zip{other}.")

    with store.database.transaction(write=False):
        chosen = [store.classes.get(name) for name in request.classes] or store.classes.all()
        classes, everything = {each.name: each.description for each in chosen}, store.answers.labels()
        labels, incomplete = _complete(store, everything, list(classes))
        fixed, record = store.answers.validation(), store.exports.record([image.id for image in labels])
    missing = [image for image in labels if not alone and not store.images.locate(image)]
    if not (labels := {image: labels[image] for image in sorted(labels.keys() - set(missing), key=lambda i: i.id)}):
        raise BoxhoundError("The labelled images have been moved or changed. Find them with 'boxhound relink FOLDER'.")

    predicted = {}
    if request.with_predictions:
        from boxhound.workflows.exports.predicting import CONFIDENT, predict

        passed = store.answers.skipped() | everything.keys()
        others = [image for image in store.images.all() if image.id not in passed and store.images.locate(image)]
        least = CONFIDENT if request.min_score is None else request.min_score
        predicted = predict(pool(), others, list(classes), least, progress)
        record |= {"predictions": {"min_score": least, "model": store.exports.record(None)}}
    splits = _splits(request, pool, labels, predicted, fixed, notices, progress)
    if alone and request.format == "coco" and VALIDATION in splits.values():
        if request.validation or request.split_by:
            raise BoxhoundError("A split in COCO is two files. Name a folder or a .zip.")
        notices.append("One COCO file has no splits, so the validation images are among the others.")

    rows, both = list(splits), labels | predicted
    entries = [
        LabelledImage(name, both[row], row.width, row.height, row.sha256, store.links.credit(row.sha256), splits[row])
        for row, name in zip(rows, file_names(store, rows), strict=True)
    ]
    if alone:
        plain = [replace(e, split="") if request.format == "coco" and e.split != PREDICTED else e for e in entries]
        write_file(out, format.write(LabelSet(classes, plain))[format.file_name])
    else:
        _write_bundle(store, request, LabelSet(classes, entries), rows, record, notices, progress)
    store.exports.note(request.format, out, record)

    own = [each for each in entries if each.split != PREDICTED]
    boxes, held = sum(len(each.labels.boxes) for each in own), sum(each.split == VALIDATION for each in own)
    return Exported(len(own), boxes, incomplete, [i.name for i in missing], held, len(entries) - len(own), notices)


def _complete(store: Store, everything: Mapping[int, Labels], names: list[str]) -> tuple[dict[ImageRow, Labels], int]:
    """An image that was not asked about every class would pass for background in the others. Those are counted."""
    labels = {image: given.only(names) for image, given in everything.items()}
    rows = store.images.some(image for image, given in labels.items() if len(given.answered) == len(names) > 0)
    if not any(given.answered for given in labels.values()):
        raise BoxhoundError("No image is labelled, so there is nothing to export. Label some first.")
    if not rows:
        scarcest = min(names, key=lambda name: sum(name in given.answered for given in labels.values()))
        raise BoxhoundError(
            f'No image is labelled for every class; "{scarcest}" has the fewest. Label more, or choose with --class.'
        )
    begun = sum(bool(given.answered or len(given.boxes)) for given in labels.values())
    return {row: labels[row.id] for row in rows.values()}, begun - len(rows)


def _splits(
    request: Request,
    pool: "Callable[[], Pool]",
    labels: Mapping[ImageRow, Labels],
    predicted: Mapping[ImageRow, Labels],
    fixed: set[int],
    notices: list[str],
    progress: Progress,
) -> dict[ImageRow, str]:
    """For each image that goes out."""
    asked = bool(request.validation or request.split_by)
    held = fixed & {image.id for image in labels}
    if request.validation == 0 or not (asked or held or request.format == "yolo"):
        return dict.fromkeys(labels, "") | dict.fromkeys(predicted, PREDICTED)
    if held and asked:
        raise BoxhoundError("This project has a fixed validation set. Leave out --validation and --split-by.")
    from boxhound.workflows.exports.splitting import hold_out, units

    unit_of = units(pool(), [*labels, *predicted], request.split_by == "folder", progress)
    if not (held := held or hold_out(labels, unit_of, request.validation or _USUAL_SHARE)):
        why = "in one folder, or near-identical across them" if request.split_by == "folder" else "near-identical"
        if asked:
            raise BoxhoundError(f"The labelled images are all {why}, so none can be held out. Label some others.")
        notices.append(f"The labelled images are all {why}, so there is none to validate on.")
    barred = {unit_of[image] for image in held}
    if lost := sum(unit_of[image.id] in barred for image in labels) - len(held):
        notices.append(f"Left out {lost:,} labelled images that are near-identical to validation images.")
    free = dict.fromkeys(labels, TRAIN) | dict.fromkeys(predicted, PREDICTED)
    kept = {image: split for image, split in free.items() if unit_of[image.id] not in barred or image.id in held}
    return kept | {image: VALIDATION for image in labels if image.id in held}


def _write_bundle(
    store: Store,
    request: Request,
    labels: LabelSet,
    rows: list[ImageRow],
    record: Mapping[str, Any],
    notices: list[str],
    progress: Progress,
) -> None:
    def load(at: int) -> tuple[bytes, str]:
        with naming(rows[at].name):
            return portable_file(store.images.read(rows[at]), Path(labels.images[at].name).suffix)

    format, shown, withheld = FORMATS[request.format], list[LabelledImage](), list[LabelledImage]()
    stems = portable_stems([each.name for each in labels.images], rows, format.flat)
    with writing_into(request.out) as write, closing(parallel_map(load, range(len(rows)))) as files:
        for done, (entry, stem, (content, suffix)) in enumerate(zip(labels.images, stems, files, strict=True), 1):
            entry = replace(entry, name=stem + suffix)
            # YOLO cannot say "more than these", so the rest would be taught as background.
            (withheld if request.format == "yolo" and entry.labels.crowded else shown).append(entry)
            write(f"withheld/{entry.name}" if withheld and withheld[-1] is entry else format.image_path(entry), content)
            progress("Exporting", done, len(rows))
        if credits := [(format.image_path(each), *astuple(each.credit)) for each in shown + withheld if each.credit]:
            write("credits.csv", to_csv(("image", *FIELDS), credits).encode())
        labels = LabelSet(labels.classes, shown)
        write(manifest.NAME, manifest.write_manifest(request.format, labels, record, withheld))
        for name, content in format.write(labels).items():
            write(name, content)
    if withheld:
        notices.append(f"{len(withheld):,} images with too many objects to box are in withheld/, and not trained on.")
