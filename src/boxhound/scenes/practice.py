"""Generated practice scenes: ladybugs among leaves, with berries and beetles that a name alone confuses with them."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from boxhound.boxes import Box, Boxes

CLASS = "ladybug"
WIDTH, HEIGHT = 640, 480
_SPRITE = 200  # things are drawn at this size and reduced, which smooths their edges

Colour = tuple[int, ...]


def make_scene(seed: int) -> tuple[Image.Image, Boxes]:
    rng = np.random.default_rng(seed)
    scene = Image.new("RGB", (WIDTH, HEIGHT), _vary(rng, (34, 58, 30), 12))
    for layer, (count, blur) in enumerate(((26, 5.0), (12, 0.7))):
        for _ in range(count):
            leaf = _turned(_leaf(rng, 0.7 + 0.3 * layer), rng.uniform(150, 330), rng)
            scene.paste(leaf, (int(rng.integers(-120, WIDTH - 40)), int(rng.integers(-120, HEIGHT - 40))), leaf)
        scene = scene.filter(ImageFilter.GaussianBlur(blur))

    things = [_ladybug] * int(rng.choice(5, p=[0.15, 0.3, 0.25, 0.2, 0.1]))
    things += [_berry] * int(rng.integers(0, 4)) + [_beetle] * int(rng.integers(0, 4))
    boxes = []
    # One thing to a cell of a coarse grid, so that none hides another.
    for thing, cell in zip(things, rng.permutation(12).tolist(), strict=False):
        sprite = _turned(thing(rng), rng.uniform(50, 135), rng)
        x = cell % 4 * 160 + int(rng.integers(160 - sprite.width))
        y = cell // 4 * 160 + int(rng.integers(160 - sprite.height))
        scene.paste((8, 16, 8), (x + 3, y + 4), sprite.getchannel("A").point(lambda alpha: alpha // 2))
        scene.paste(sprite, (x, y), sprite)
        if thing is _ladybug:
            boxes.append(Box(CLASS, x, y, x + sprite.width, y + sprite.height))
    return scene, Boxes.from_rows(boxes)


def _canvas() -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (_SPRITE, _SPRITE))
    return image, ImageDraw.Draw(image)


def _vary(rng: np.random.Generator, colour: Colour, spread: float, light: float = 1) -> Colour:
    return tuple(((np.array(colour) + rng.normal(0, spread, 3)) * light).clip(0, 255).astype(int).tolist())


def _turned(sprite: Image.Image, size: float, rng: np.random.Generator) -> Image.Image:
    turned = sprite.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR).resize((int(size), int(size)))
    return turned.crop(turned.getchannel("A").point(lambda alpha: 255 * (alpha > 40)).getbbox())


def _leaf(rng: np.random.Generator, light: float) -> Image.Image:
    image, pen = _canvas()
    along = np.linspace(0, 1, 24)
    half = np.sin(np.pi * along**0.8) * rng.uniform(28, 50)
    green = _vary(rng, (82, 136, 52), 9, light * rng.uniform(0.8, 1.25))
    for side, shade in ((1, 1.0), (-1, 0.86)):
        pen.polygon(list(zip(5 + 190 * along, 100 + side * half, strict=True)), fill=_vary(rng, green, 0, shade))
    vein = _vary(rng, green, 0, 1.25)
    pen.line((5, 100, 190, 100), fill=vein, width=2)
    for step in range(2, 19, 3):
        for side in (1, -1):
            pen.line((5 + 190 * along[step], 100, 5 + 190 * along[step + 3], 100 + 0.85 * side * half[step + 3]), vein)
    return image


def _insect(shell: Colour, half_width: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image, pen = _canvas()
    black = (18, 14, 14)
    for side in (1, -1):
        for y, sweep in ((75, -22), (110, 0), (140, 24)):
            knee = 100 + side * (half_width + 8)
            pen.line((100, y, knee, y + sweep / 3, knee + side * 9, y + sweep), fill=black, width=4, joint="curve")
        pen.line((100 + side * 10, 36, 100 + side * 24, 16), fill=black, width=3)
    pen.ellipse((100 - half_width / 2, 26, 100 + half_width / 2, 80), fill=black)
    pen.ellipse((100 - half_width, 52, 100 + half_width, 182), fill=shell)
    pen.line((100, 53, 100, 181), fill=black, width=2)
    return image, pen


def _shine(image: Image.Image) -> Image.Image:
    glow = Image.new("L", image.size)
    ImageDraw.Draw(glow).ellipse((68, 74, 88, 104), fill=150)
    image.paste((255, 255, 255, 255), mask=glow.filter(ImageFilter.GaussianBlur(6)))
    return image


def _ladybug(rng: np.random.Generator) -> Image.Image:
    shells = [(208, 30, 22), (208, 30, 22), (232, 110, 20), (232, 196, 36)]
    image, pen = _insect(_vary(rng, shells[rng.integers(len(shells))], 8), 58)
    radius = rng.uniform(7, 12)
    for side in (1, -1):
        pen.circle((100 + side * 16, 43), 6, fill=(240, 236, 226))
        for x, y in ((24, 86), (38, 120), (19, 150)):
            pen.circle((100 + side * x, y), radius, fill=(18, 14, 14))
    return _shine(image)


def _beetle(rng: np.random.Generator) -> Image.Image:
    shells = [(190, 40, 24), (120, 66, 26), (30, 60, 120), (210, 130, 30)]
    return _shine(_insect(_vary(rng, shells[rng.integers(len(shells))], 10), int(rng.integers(38, 56)))[0])


def _berry(rng: np.random.Generator) -> Image.Image:
    image, pen = _canvas()
    pen.line((100, 60, 112, 14), fill=(84, 60, 30), width=6)
    pen.circle((100, 108), 56, fill=_vary(rng, (200, 28, 30), 12))
    pen.circle((108, 140), 7, fill=(40, 16, 14))
    return _shine(image)
