"""YOLO: a text file for each image, of `class cx cy w h` in shares; and the class names in a file of their own."""

import math
import re
from pathlib import PurePosixPath

import yaml

from boxhound.errors import BoxhoundError
from boxhound.formats.labels.draft import Draft, Format, around
from boxhound.formats.labels.label_set import PREDICTED, TRAIN, VALIDATION, LabelledImage, LabelSet

_MAX_YAML = 1_000_000
_FAR_OUTSIDE = 2  # of a side; such a value is in pixels
_ROW = re.compile(r"[\s\"]*\d+([.,]0*)?([\s,;|\"]+[-+.,\deE]+){2}")


class Yolo(Format):
    """It reads classes as their numbers. `names` has them by name."""

    title, kind, flat = "YOLO", "txt", True

    def read(self, text: str, name: PurePosixPath, draft: Draft) -> bool:
        lines = [(at, line) for at, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;|\x1a\0")]
        lines = [(at, line) for at, line in lines if not line.lstrip().startswith("#")]
        first = next((at for at, (_, line) in enumerate(lines[:5]) if _ROW.match(line)), None)
        if first is None and lines:
            if re.fullmatch(r"\D+(\s+[\d.]+){4}\s*", lines[0][1]):
                raise BoxhoundError(f"line {lines[0][0]} starts with a name, where YOLO has the class's number.")
            return False
        entry = draft.image(name, name.stem, in_shares=True)
        for at, line in lines[first:]:
            kind, *values = _numbers(line)
            if len(values) < 4 or not all(map(math.isfinite, [kind, *values])) or kind != int(kind) or kind < 0:
                raise BoxhoundError(f"line {at} is not a class's number and four more: {line.strip()[:60]!r}. Mend it.")
            if len(values) > 5 and not _is_pose(values):
                edges = around(values)
            else:  # a fifth is a track's id, or a score
                x, y, width, height = values[:4]
                edges = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
            if max(edges) > _FAR_OUTSIDE:
                raise BoxhoundError(f"line {at} seems to be in pixels. YOLO has shares of the image, from 0 to 1.")
            entry.add(str(int(kind)), edges)
        return True

    def write(self, labels: LabelSet) -> dict[str, bytes]:
        numbers, files = {name: number for number, name in enumerate(labels.classes)}, {}
        for image in labels.images:
            shares = image.labels.boxes.scaled(1 / image.width, 1 / image.height)
            rows = (
                f"{numbers[label]} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
                for label, x1, y1, x2, y2, *_ in shares
            )
            files[f"labels/{_split(image)}/{PurePosixPath(image.name).stem}.txt"] = "".join(rows).encode()
        predicted = any(image.split == PREDICTED for image in labels.images)
        train = [f"images/{TRAIN}", f"images/{PREDICTED}"] if predicted else f"images/{TRAIN}"
        about = {"train": train, "val": f"images/{VALIDATION}", "nc": len(numbers), "names": list(numbers)}
        return files | {"data.yaml": yaml.safe_dump(about, allow_unicode=True, sort_keys=False, width=1000).encode()}

    def image_path(self, image: LabelledImage) -> str:
        return f"images/{_split(image)}/{image.name}"


def names_in_yaml(text: str) -> dict[str, str] | None:
    """By number. Nothing in the file is run or converted, so "no" and "007" stay names."""
    if not re.search(r"(?m)^[\s\"'{]*names[\s\"']*:|\bnames\b.*[\[{]", text):
        return None
    if len(text) > _MAX_YAML:
        raise BoxhoundError(f"it is over the limit of {_MAX_YAML // 10**6} MB for YAML.")
    try:
        names = yaml.load(text, yaml.BaseLoader).get("names")
    except (yaml.YAMLError, RecursionError, AttributeError) as error:
        raise BoxhoundError(f"this is not valid YAML ({' '.join(str(error).split())[:200]}). Mend it.") from error
    found = {str(at): name for at, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(found, dict) or not all(key.isdecimal() and isinstance(found[key], str) for key in found):
        raise BoxhoundError('its "names" must list the classes, or give one for each number.')
    return {str(int(key)): found[key].strip() for key in sorted(found, key=int)}


def _split(image: LabelledImage) -> str:
    return image.split or TRAIN


def _numbers(line: str) -> list[float]:
    """Commas are decimal ones if something else separates the values."""
    cells = [cell.strip(",") for cell in re.split(r"[\s;|\"]+", line.partition("#")[0]) if cell.strip(",")]
    cells = [cell.replace(",", ".") for cell in cells] if len(cells) > 2 else ",".join(cells).split(",")
    try:
        return [float(cell) for cell in cells if cell] + [math.nan] * (not cells)
    except ValueError:
        return [math.nan]


def _is_pose(values: list[float]) -> bool:
    """A box, and then points that each have a visibility."""
    return len(values) % 3 == 1 and all(each in (0, 1, 2) for each in values[6::3])
