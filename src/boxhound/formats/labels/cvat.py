"""CVAT's XML, version 1.1, for images or for video. A polygon, ellipse or mask becomes the box around it."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from boxhound.formats.labels.draft import Draft, Entry, Format, around, is_set, turned
from boxhound.formats.labels.label_set import MARKS, PREDICTED, LabelSet
from boxhound.formats.labels.markup import child, children, text_of, to_xml
from boxhound.formats.sheets import to_number

_EDGES = ("xtl", "ytl", "xbr", "ybr")


class Cvat(Format):
    title, kind, file_name, lists_classes = "CVAT", "xml", "annotations.xml", True

    def read(self, root: Element, name: PurePosixPath, draft: Draft) -> bool:
        if root.tag != "annotations":
            return False
        for label in root.findall("meta/*/labels/label"):
            if text_of(label, "type") != "tag" and not text_of(label, "parent") and text_of(label, "name"):
                draft.classes[text_of(label, "name")] = ""
        for image in root.findall("image"):
            entry = draft.image(name, image.get("name", ""), *_numbers(image, "width", "height"))
            for shape in image:
                _add(entry, shape.get("label", ""), shape)
        frames: dict[str, Entry] = {}
        size = [to_number(text_of(root, f"meta//original_size/{side}")) for side in ("width", "height")]
        for track in root.findall("track"):
            for shape in (each for each in track if not is_set(each.get("outside"))):
                if (frame := f"frame_{shape.get('frame', ''):0>6}") not in frames:
                    frames[frame] = draft.image(name, frame, *size)
                _add(frames[frame], track.get("label", ""), shape)
        return True

    def write(self, labels: LabelSet) -> dict[str, bytes]:
        child(root := Element("annotations"), "version", "1.1")
        children(
            task := child(child(root, "meta"), "task"), name="Boxhound", size=len(labels.images), mode="annotation"
        )
        listed = child(task, "labels")
        for name in labels.classes:
            children(label := child(listed, "label"), name=name, type="rectangle")
            attributes = child(label, "attributes")
            for mark in MARKS:
                about = {"mutable": "False", "input_type": "checkbox", "default_value": "false", "values": "false"}
                children(child(attributes, "attribute"), name=mark, **about)
        for number, image in enumerate(labels.images):
            about = {"subset": image.split} if image.split else {}
            parent = child(root, "image", id=number, name=image.name, **about, width=image.width, height=image.height)
            for box, marks in image.marked():
                edges = {key: f"{edge:.2f}" for key, edge in zip(_EDGES, box[1:5], strict=True)}
                source = "auto" if PREDICTED in marks else "manual"
                shape = child(parent, "box", label=box.label, source=source, occluded=0, **edges, z_order=0)
                for mark in marks:
                    child(shape, "attribute", "true", name=mark)
        return {self.file_name: to_xml(root)}


def _numbers(element: Element, *names: str) -> list[float]:
    return [to_number(element.get(name, "")) for name in names]


def _add(entry: Entry, label: str, shape: Element) -> None:
    edges: Sequence[float]
    if shape.tag == "box":
        edges = _numbers(shape, *_EDGES)
    elif shape.tag == "polygon":
        edges = around([*map(to_number, re.split("[,;]", shape.get("points", "")))])
    elif shape.tag == "ellipse":
        x, y, across, down = _numbers(shape, "cx", "cy", "rx", "ry")
        edges = x - across, y - down, x + across, y + down
    elif shape.tag == "mask":
        x, y, width, height = _numbers(shape, "left", "top", "width", "height")
        edges = x, y, x + width, y + height
    else:
        entry.unsure |= set() if shape.tag == "tag" else {label.strip()}
        return
    marks = [each.get("name", "").lower() for each in shape.findall("attribute") if is_set(each.text)]
    centre = (edges[0] + edges[2]) / 2, (edges[1] + edges[3]) / 2
    entry.add(label, turned(edges, _numbers(shape, "rotation")[0], centre), marks)
