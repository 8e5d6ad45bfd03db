"""Add a pool and a changed copy of some of its images as downloads, and count the copies found and the wrong merges."""

import random
import shutil
import tempfile
from pathlib import Path

from common import arguments
from loopback import photos_online
from PIL import Image

from boxhound import Project


def changed(image, rng):
    """Up to a tenth off each side, from a third to one and a half times the size, at JPEG quality 30 to 90."""
    most = rng.choice([0, 0.05, 0.1])
    left, top, right, bottom = (rng.uniform(0, most) for _ in range(4))
    width, height = image.size
    image = image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))
    scale = rng.choice([1 / 3, 0.5, 0.75, 1, 1.5])
    return image.resize((round(image.width * scale), round(image.height * scale))), rng.randint(30, 90)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    parser.add_argument("--copies", type=int, default=500)
    args = parser.parse_args()
    originals, rng = sorted((args.data / args.set / "pool").glob("*.jpg")), random.Random(0)
    with tempfile.TemporaryDirectory() as scratch, photos_online(folder := Path(scratch), None, 0) as web:
        copied = originals[-args.copies :]
        for path in originals:
            shutil.copy(path, folder)
        for path in copied:
            image, quality = changed(Image.open(path).convert("RGB"), rng)
            image.save(folder / f"copy-{path.name}", quality=quality)
        with Project.create(folder / "project", "thing") as project:
            merged = project.add([f"{web.url}/images/{path.name}" for path in originals], encode="promising").duplicates
            print(f"Distinct images merged: {merged} of {len(originals)}")
            print(*(link["url"].rpartition("/")[2] for link in project.links() if link["outcome"] == "copy"))
            found = project.add([f"{web.url}/images/copy-{path.name}" for path in copied]).duplicates
            print(f"Copies found: {found} of {len(copied)} ({found / len(copied):.1%})")
