"""PASCAL VOC: an XML file for each image. Its pixels count from 1, and both edges are inside the box."""

from collections import defaultdict
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from boxhound.boxes import FLAGS
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.draft import Draft, Format, is_set
from boxhound.formats.labels.label_set import MARKS, PREDICTED, TRAIN, LabelledImage, LabelSet
from boxhound.formats.labels.markup import child, children, text_of, to_xml
from boxhound.formats.sheets import to_number

_EDGES = ("xmin", "ymin", "xmax", "ymax")


class Voc(Format):
    title, kind, flat = "PASCAL VOC", "xml", True

    def read(self, root: Element, name: PurePosixPath, draft: Draft) -> bool:
        if root.tag != "annotation":
            return False
        # Tools pair the files by their stems. The name inside is often from before they were renamed.
        inside = PurePosixPath(text_of(root, "filename").replace("\\", "/")).name
        own = inside if PurePosixPath(inside).stem == name.stem else name.stem
        folder = PurePosixPath(text_of(root, "folder").replace("\\", "/")).name
        folder = folder if str(name.parent).lower() in (".", "annotations") else ""
        size = (to_number(text_of(root, f"size/{side}")) for side in ("width", "height"))
        entry = draft.image(name, f"{folder}/{own}".lstrip("/"), *size, aliases=(inside,) * (inside not in (own, "")))
        for each in root.findall("object"):  # and not their parts
            if each.find("bndbox") is None:
                entry.unsure.add(text_of(each, "name"))
                continue
            edges = [to_number(text_of(each, f"bndbox/{edge}")) for edge in _EDGES]
            (x1, x2), (y1, y2) = sorted(edges[::2]), sorted(edges[1::2])
            entry.add(text_of(each, "name"), (x1 - 1, y1 - 1, x2, y2), [m for m in MARKS if is_set(text_of(each, m))])
        if not (entry.boxes or entry.crowded or entry.unsure) and next(root.iter("bndbox"), None) is not None:
            raise BoxhoundError("its boxes are not in <object> elements under <annotation>. Export it again.")
        return True

    def write(self, labels: LabelSet) -> dict[str, bytes]:
        files, lists = {}, defaultdict(list)
        for image in labels.images:
            files[f"Annotations/{(stem := PurePosixPath(image.name).stem)}.xml"] = _annotation(image)
            for split in (image.split or TRAIN, *(["trainval"] if image.split != PREDICTED else [])):
                lists[split].append(f"{stem}\n")
        return files | {f"ImageSets/Main/{split}.txt": "".join(lines).encode() for split, lines in lists.items()}

    def image_path(self, image: LabelledImage) -> str:
        return f"JPEGImages/{image.name}"


def _annotation(image: LabelledImage) -> bytes:
    children(root := Element("annotation"), folder="JPEGImages", filename=image.name)
    children(child(root, "size"), width=image.width, height=image.height, depth=3)
    child(root, "segmented", 0)
    for box, marks in image.marked():
        children(each := child(root, "object"), name=box.label, pose="Unspecified")
        children(each, **{mark: int(mark in marks) for mark in dict.fromkeys([*FLAGS, *marks])})
        x1, y1 = min(round(box.x1) + 1, image.width), min(round(box.y1) + 1, image.height)
        children(child(each, "bndbox"), xmin=x1, ymin=y1, xmax=max(round(box.x2), x1), ymax=max(round(box.y2), y1))
    return to_xml(root, declared=False)
