"""Read whichever format a file, folder or zip holds."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from boxhound.errors import BoxhoundError
from boxhound.formats import sheets
from boxhound.formats.labels import manifest, markup
from boxhound.formats.labels.archive import Archive, opened_archive
from boxhound.formats.labels.draft import Draft, Entry
from boxhound.formats.labels.label_set import LabelSet, Problems
from boxhound.formats.labels.table import FORMATS
from boxhound.formats.labels.yolo import names_in_yaml
from boxhound.images import SUFFIXES

_KINDS = {".json": "json", ".xml": "xml", ".csv": "csv", ".tsv": "csv", ".txt": "txt"}
_YAML = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_BESIDE = ("data.yaml", "dataset.yaml", *_NAME_LISTS, manifest.NAME)
_HINTS = re.compile(rb'"(images|annotations|completions)"|<annotation|<!ENTITY')


def read_labels(path: Path, classes: Sequence[str] = ()) -> LabelSet:
    """Every label file in `path`, as one set. If there is only one of `classes`, YOLO's files need not name it."""
    path = path.expanduser()
    if path.is_file() and (path.suffix.lower() in _YAML or path.name in _BESIDE):
        path = path.parent
    with opened_archive(path) as archive:
        found = _read_each(archive)
        _look_beside(archive)
        listed = [name for name in archive.members if name.name == manifest.NAME]
        with _blaming(archive, listed[0] if listed else None):
            about = manifest.read_manifest(archive.read(listed[0])) if len(listed) == 1 else None
        if about and about.images and all(each.withheld is not None for each in about.images):
            return manifest.completed(LabelSet({}, []), about)
        key = _chosen(path, found, about.format if about else None)
        drafts = list(found[key].values())
        if key == "yolo":
            _finish_yolo(archive, drafts[0], classes)
    sets, problems = [each.finished() for each in drafts], Problems()
    for kind, names in (item for each in sets for item in each.problems.items()):
        problems.setdefault(kind, []).extend(names)
    named = {name: text for each in sets for name, text in each.classes.items()}
    labels = LabelSet(named, [image for each in sets for image in each.images], problems)
    return manifest.completed(labels, about) if about and about.format == key else labels


def _read_each(archive: Archive) -> dict[str, dict[PurePosixPath, Draft]]:
    """By format, and by the first file of each draft."""
    found: dict[str, dict[PurePosixPath, Draft]] = defaultdict(dict)
    for name in archive.members:
        if name.name.lower() in _BESIDE and not archive.alone:
            continue
        with _blaming(archive, name):
            for kind, document in _documents(archive, name):
                for key, format in ((key, each) for key, each in FORMATS.items() if each.kind == kind):
                    drafts = found.get(key, {})
                    first = name if format.lists_classes else next(iter(drafts), name)
                    if format.read(document, name, draft := drafts.get(first) or Draft()):
                        found[key][first] = draft
                        break
                else:
                    continue
                break
    return found


def _documents(archive: Archive, name: PurePosixPath) -> Iterator[tuple[str, Any]]:
    """A file that was named itself is known by its content. In a folder, one that is no label file is passed over."""
    if not (kind := _KINDS.get(name.suffix.lower(), "")) and not archive.alone:
        return
    content = archive.read(name, markup.MAX_BYTES) if kind == "xml" else archive.read(name)
    if archive.alone:
        start = content[:4096].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
        kind = "json" if start in (b"{", b"[") else "xml" if start == b"<" else "txt" if kind == "txt" else "csv"
    try:
        if kind == "json":
            yield kind, _parse_json(content)
        elif kind == "xml":
            yield kind, markup.parse_xml(content)
        else:
            yield "csv", (text := sheets.to_text(content))
            yield from [("txt", text)] * (kind == "txt")
    except BoxhoundError:
        numbers = kind in ("csv", "txt") and re.search(rb"(\d[.,;\s]+){4}", content[:4096].replace(b"\0", b""))
        if archive.alone or numbers or _HINTS.search(content) or not content.strip():
            raise


def _parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise BoxhoundError(f"this is not valid JSON ({error}). Mend it, or export it again.") from error


def _look_beside(archive: Archive) -> None:
    """Names and the manifest may lie above the folder that was named, as they do for labels/train."""
    if not archive.packed and not any(each.name in _BESIDE or each.suffix in _YAML for each in archive.members):
        for folder in archive.path.resolve().parents[:3]:
            if beside := {PurePosixPath(name): folder / name for name in _BESIDE if (folder / name).is_file()}:
                archive.members.update(beside)
                return


def _chosen(path: Path, found: dict[str, dict[PurePosixPath, Draft]], own: str | None) -> str:
    if own in found:
        return own
    # An empty text file, such as a list of no images, passes for YOLO's.
    real = [key for key in found if key != "yolo" or any(e.boxes for d in found[key].values() for e in d.entries)]
    if real[1:]:
        both = " and ".join(f"{FORMATS[key].title} ({next(iter(found[key]))})" for key in real)
        raise BoxhoundError(f"{path} holds labels in several formats: {both}. Name the file or folder that you mean.")
    if not real and not (found and path.is_dir()):
        raise BoxhoundError(
            f"{path} holds no labels in a known format: {', '.join(each.title for each in FORMATS.values())}. "
            "A CSV needs the columns image, label, x1, y1, x2 and y2."
        )
    return (real or list(found))[0]


def _finish_yolo(archive: Archive, draft: Draft, classes: Sequence[str]) -> None:
    lists = {}
    for name in archive.members:
        with _blaming(archive, name):
            if name.suffix.lower() in _YAML and (names := names_in_yaml(sheets.to_text(archive.read(name, 10**7)))):
                lists[name] = names
            elif name.name.lower() in _NAME_LISTS:
                lines = sheets.to_text(archive.read(name, 10**7)).splitlines()
                lists[name] = {str(at): each for at, each in enumerate(filter(None, map(str.strip, lines)))}
    if not lists and (len(classes) != 1 or {box.label for each in draft.entries for box in each.boxes} - {"0"}):
        raise BoxhoundError(f"{archive.path} has YOLO's class numbers, but no names. Add data.yaml or classes.txt.")
    for entry in draft.entries:
        # Folders that were labelled apart may each number their classes in their own way.
        above = [name for name in lists if PurePosixPath(entry.name).is_relative_to(name.parent)] or list(lists)
        source = max(above, key=lambda name: (len(name.parts), name.suffix in _YAML), default=None)
        names = lists[source] if source else {"0": classes[0]}
        draft.classes |= dict.fromkeys(names.values(), "")
        for box in (box for box in entry.boxes if box.label not in names):
            raise BoxhoundError(f"{archive.path / entry.name}.txt has class {box.label}, which {source} does not name.")
        entry.boxes = [box._replace(label=names[box.label]) for box in entry.boxes]

    # In a finished data set, an image with no label file is background.
    if any(name.suffix.lower() in _YAML for name in lists):
        labelled = {each.name for each in draft.entries}
        folders = {PurePosixPath(each).parent for each in labelled}
        for image in (each for each in archive.members if each.suffix.lower() in SUFFIXES):
            twin = PurePosixPath("labels".join(str(image.with_suffix("")).rsplit("images", 1)))
            if "images" in image.parts and twin.parent in folders and str(twin) not in labelled:
                draft.entries.append(Entry(str(image)))


@contextmanager
def _blaming(archive: Archive, name: PurePosixPath | None) -> Iterator[None]:
    try:
        yield
    except BoxhoundError as error:
        raise BoxhoundError(f"{archive.where(name) if name else archive.path}: {error}") from error
