"""Small made-up images with known answers."""

import zlib

import numpy as np
from fake_services import Photo
from fake_web import blotches, encoded
from PIL import Image, ImageDraw

KINDS = ("rings", "bars", "checks")


def pattern(kind, seed, side=96):
    rng, (y, x) = np.random.default_rng([zlib.crc32(kind.encode()), seed]), np.indices((side, side))
    x, y, step = x - rng.uniform(0.3, 0.7) * side, y - rng.uniform(0.3, 0.7) * side, rng.uniform(2.2, 3.2)
    waves = {
        "rings": np.sin(np.hypot(x, y) / step),
        "bars": np.sin(x / step),
        "checks": np.sin(x / step) * np.sin(y / step),
    }
    colours = np.array([rng.integers(0, 90, 3), rng.integers(160, 256, 3)], np.uint8)
    return Image.fromarray(colours[(waves[kind] > 0).astype(int)])


def save_patterns(folder, seeds, names=KINDS):
    for kind, name in zip(KINDS, names, strict=True):
        (folder / name).mkdir(parents=True)
        for seed in seeds:
            pattern(kind, seed).save(folder / name / f"{seed}.png")
    return folder


def landscape(seed, size=(160, 120)):
    """Sky (0), ground (3) and a striped ball (7), with their labels."""
    rng, (width, height) = np.random.default_rng(seed), size
    labels = Image.new("L", size)
    pen, (x, y, radius) = (
        ImageDraw.Draw(labels),
        rng.uniform((0.2, 0.3, 0.1), (0.8, 0.7, 0.16)) * (width, height, width),
    )
    pen.rectangle((0, rng.uniform(0.35, 0.65) * height, width, height), 3)
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), 7)
    values = np.asarray(labels)
    pixels = np.where(
        values[..., None] == 0, (130, 180, 240), np.add((60, 130, 50), rng.normal(0, 20, (height, width, 1)))
    )
    pixels[values == 7] = np.where(np.indices(values.shape)[1][values == 7, None] // 4 % 2, (230, 40, 40), 250)
    return Image.fromarray((pixels + rng.normal(0, 8, 3)).clip(0, 255).astype(np.uint8)), labels


def save_landscapes(folder, seeds):
    for seed in seeds:
        for part, image in zip(("images", "labels"), landscape(seed), strict=True):
            (folder / part).mkdir(parents=True, exist_ok=True)
            image.save(folder / part / f"{seed}.png")
    return folder


def stock(web, found, count=60):
    """`found` has the kind of pattern that each search word means. A third of the results show it."""

    def photos(source, words):
        kinds = [kind for word, kind in found.items() if word == words]
        return [Photo(f"{kind}-{n}" if n % 3 == 0 else f"other-{n}") for kind in kinds for n in range(count)]

    def image(key):
        kind, number = key.split("-")
        # Unevenly lit, so that no pattern passes for a copy of another.
        return encoded(
            Image.blend(blotches(key, (96, 96)), pattern(kind, int(number)), 0.6) if kind in KINDS else blotches(key)
        )

    web.photos, web.image = photos, image
