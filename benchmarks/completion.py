"""Scene completion against OpenCV's inpainting, on street scenes with large holes. DATA is the scenes folder.

Needs opencv-python-headless. Distances are to the original, so an equally plausible scene still counts as wrong.
"""

import time
from collections import defaultdict

import cv2
import numpy as np
from common import arguments
from PIL import Image, ImageDraw

from boxhound import Project
from boxhound.features.descriptors import DESCRIPTORS
from boxhound.features.pretrained import get_dino
from boxhound.formats.pictures import draw_sheet

parser = arguments(__doc__)
parser.add_argument("--sheet", default="completion.jpg")
parser.add_argument("--images", help="a pattern under DATA", default="test/images/*")
parser.add_argument("--sources", help="a pattern under DATA", default="pool/images/*")
args = parser.parse_args()
GRID = 16


def hole_in(size, rng):
    """An ellipse over about a fifth of the image."""
    (x, y), half = rng.uniform(0.2, 0.8, 2) * size, rng.uniform(0.22, 0.32, 2) * size
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).ellipse((x - half[0], y - half[1], x + half[0], y + half[1]), 255)
    return mask


def distances(image, original, mask):
    a, b = (get_dino(GRID).tokens(each) for each in (image, original))
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    inside = np.asarray(mask.resize((GRID, GRID), Image.Resampling.BOX)).ravel() > 127
    gist = np.dot(*(DESCRIPTORS["gist"].describe(each).astype(float) for each in (image, original)))
    error = np.subtract(image, original, dtype=float)[np.asarray(mask) > 0]
    return 1 - cosines[0], 1 - cosines[1:][inside].mean(), 1 - gist, np.sqrt((error**2).mean())


found, tiles, rng, shares = defaultdict(list), [], np.random.default_rng(0), []
with Project.open_or_create(args.work / f"completion-{args.sources.strip('*').replace('/', '-')}") as project:
    project.add(sorted(args.data.glob(args.sources)), encode="promising")
    files = sorted(args.data.glob(args.images))
    for number, file in enumerate(files):
        original = Image.open(file).convert("RGB")
        mask = hole_in(original.size, rng)
        shares.append(np.mean(mask) / 255)
        (holed := original.copy()).paste(0, mask=mask)
        shown = [(holed, "with the hole")]
        for name, fill in {
            "Boxhound": lambda a, b: project.complete(a, b, 1)[0].pixels,
            "OpenCV, Telea": lambda a, b: cv2.inpaint(np.asarray(a), np.asarray(b), 5, cv2.INPAINT_TELEA),
            "OpenCV, Navier-Stokes": lambda a, b: cv2.inpaint(np.asarray(a), np.asarray(b), 5, cv2.INPAINT_NS),
        }.items():
            start = time.perf_counter()
            filled = Image.fromarray(np.asarray(fill(holed, mask)))
            seconds = time.perf_counter() - start
            found[name].append((*distances(filled, original, mask), seconds))
            shown.append((filled, name))
        if number % -(-len(files) // 5) == 0:
            tiles += [*shown, (original, "original")]

print(f"{len(files)} images; holes cover {np.mean(shares):.0%}")
for name, rows in found.items():
    wins = np.mean(np.array(found["Boxhound"])[:, 1] < np.array(rows)[:, 1])
    text = "whole {:.3f}, hole's cells {:.3f}, GIST {:.3f}, pixel RMS {:.1f}, {:.2f} s".format(*np.mean(rows, axis=0))
    print(f"{name}: {text}, worst {np.max(rows, axis=0)[-1]:.2f} s; Boxhound's cells are closer in {wins:.0%}")
draw_sheet(tiles, args.work / args.sheet, 5, 280)
