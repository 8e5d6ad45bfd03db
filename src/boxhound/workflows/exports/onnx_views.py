"""The first half of an exported detector: from an image to each view's windows, moved and scored.

It says in ONNX what `tiling`, `pretrained`, `jumps`, `windows` and `scoring` say in numpy. A test holds them together.
"""

from typing import Any

import numpy as np
import onnx

from boxhound.detector import jumps, tiling, windows
from boxhound.detector.scoring import MOST_MOVE, Linear, PretrainedModel
from boxhound.features.expressions import Composite, Value
from boxhound.features.layout import GRID, SNAP, SUBPIXELS, WINDOW_PIXELS, WINDOWS
from boxhound.features.models import DINO, OWL_VIT
from boxhound.features.pretrained import network_file
from boxhound.parallel import Progress

_WHOLE = tiling.WHOLE.frames[0]
_TWICE = [0, 1, 0, 1]


def candidates(g: Composite, image: Value, model: PretrainedModel, progress: Progress) -> list[Value]:
    """Boxes (classes, windows, 4) as shares of the image, and logits (classes, windows)."""
    size = image("Shape")("Gather", [1, 0]).astype(np.float32)
    frames = _frames(g, size, model.tile_side) if model.tile_side else g.constant(_WHOLE[None])
    towers = [onnx.load(network_file(each, GRID, progress)) for each in (OWL_VIT, DINO)]

    def view(step: Value) -> list[Value]:
        edges = (frame := frames("Gather", step)).clip(0, 1) * size("Gather", _TWICE)
        edges = (edges * float(SUBPIXELS) + SNAP)("Floor") / float(SUBPIXELS)
        (source,) = g.either(step > 0, lambda: [_part(g, image, edges)], lambda: [image])
        (centre_size, embeddings, shift, scale), (tokens,) = (g.include(tower, source) for tower in towers)
        centre, half, cells = centre_size[:, :2], centre_size[:, 2:] / 2.0, tokens[1:]
        local, own = g.join([centre - half, centre + half], 1).clip(0, 1), g.constant(np.arange(WINDOWS))
        if len(model.jumps.words):
            count = g("Where", frames.length() > 1, [jumps.FOR_A_TILED_VIEW], [jumps.FOR_AN_IMAGE])
            more = _jumps(g, model.jumps, cells, local, count)
            place = ((more[:, :2] + more[:, 2:]) * (GRID / 2))("Floor").clip(0, GRID - 1)
            local, own = g.join([local, more]), g.join([own, (place @ np.array([1.0, GRID])).astype(np.int64)])
        embeddings, shift, scale = (each("Gather", own) for each in (embeddings, shift, scale))

        at_edge = ~((local - _WHOLE)("Abs") >= windows.CUT) & ~frame("Equal", _WHOLE)
        boxes = frame("Gather", _TWICE) + local * (frame[2:] - frame[:2])("Gather", _TWICE)
        boxes = boxes * (1.0 - at_edge.astype(np.float32).reduce("Max", 1)[:, None])
        traits, weights = _traits(g, boxes, shift, scale, step), _region_weights(g, local)

        def linear(of: Linear) -> Value:
            scores = (cells @ of.cell + of.cell_bias).reshape(WINDOWS, len(windows.REGIONS), -1)
            pooled = (weights @ scores("Transpose", perm=[1, 0, 2])).reduce("Sum", 0)
            return pooled + embeddings @ of.embedding + traits @ of.trait

        named = (embeddings @ model.scorer.names + shift) * scale + windows.NAME_OFFSET
        moves = linear(model.mover).reshape(0, -1, 4).clip(-MOST_MOVE, MOST_MOVE)
        moved = boxes[:, None] + moves * (boxes[:, 2:] - boxes[:, :2])("Gather", _TWICE, axis=1)[:, None]
        return [moved.clip(0, 1), linear(model.scorer.learned) + named * model.scorer.trust]

    boxes, logits = g.loop(frames.length()[0], view)
    count = len(model.classes)
    return [boxes.reshape(-1, count, 4)("Transpose", perm=[1, 0, 2]), logits.reshape(-1, count)("Transpose")]


def overlaps(a: Value, b: Value) -> tuple[Value, Value, Value]:
    """The area that each pair of boxes shares, and the areas of the two."""
    a, b = a[:, None], b[None]
    shared = (a[:, :, 2:]("Min", b[:, :, 2:]) - a[:, :, :2]("Max", b[:, :, :2]))("Relu").reduce("Prod", 2)
    first, second = ((each[:, :, 2:] - each[:, :, :2]).reduce("Prod", 2) for each in (a, b))
    return shared, first, second


def distinct(boxes: Value, scores: Value, most: Value, overlap: float) -> Value:
    """The rows that greedy suppression keeps, best first. A box with no area is none."""
    rows = ((boxes[:, 2:] - boxes[:, :2]).reduce("Min", 1) > 0.0).where()
    kept = boxes("Gather", rows)[None]("NonMaxSuppression", scores("Gather", rows)[None, None], most, [overlap])
    return rows("Gather", kept[:, 2])


def _frames(g: Composite, size: Value, tile_side: int) -> Value:
    def count(length: Value, side: Value | float) -> Value:
        return ((length / side - tiling.OVERLAP) / (1 - tiling.OVERLAP) - (tiling.STRETCH + 1e-6))("Ceil")("Max", 1.0)

    long, short, along = size.reduce("Max", 0), size.reduce("Min", 0), g.constant(np.arange(1.0, tiling.MOST_TILES + 1))
    across = count(short, long / (along * (1 - tiling.OVERLAP) + tiling.OVERLAP))
    fits = (count(long, float(tile_side)) >= along) & ~(along * across > float(tiling.MOST_TILES))
    best = (along * fits.astype(np.float32))("ArgMax")
    pair = g.join([along("Gather", best), across("Gather", best)])
    grid = g("Where", size[:1] >= size[1:], pair, pair("Gather", [1, 0]))
    tile = g("Reciprocal", grid * (1 - tiling.OVERLAP) + tiling.OVERLAP)
    tiles = grid.reduce("Prod", 0)
    numbers = g("Range", 0.0, tiles * (tiles > 1.0).astype(np.float32), 1.0)[:, None]
    column = ((numbers + 0.5) / grid[1])("Floor")
    corners = g.join([column, numbers - column * grid[1]], 1) * tile * (1 - tiling.OVERLAP)
    return g.join([_WHOLE[None], (g.join([corners, corners + tile], 1) * 1e6)("Round") / 1e6])


def _part(g: Composite, pixels: Value, edges: Value) -> Value:
    """A tile, whose edges lie between pixels. It follows Pillow's bicubic filter to the byte, rounding and all."""

    def exact(number: Any) -> Value:
        return g.constant(number).astype(np.float64)

    half, one, two, unit = exact(0.5), exact(1), exact(2), exact(2**22)
    steps, start = (edges[2:] - edges[:2]).astype(np.float64) / exact(WINDOW_PIXELS), edges[:2].astype(np.float64)
    widths = steps("Max", one)
    first, last = (
        (start - widths * two - one)("Floor")("Max", exact(0)),
        edges[2:].astype(np.float64) + widths * two + two,
    )
    part = pixels("Slice", first.astype(np.int64), last.astype(np.int64), [1, 0])
    planes = part("Transpose", perm=[2, 0, 1]).astype(np.float64)
    for axis in range(2):
        centres = steps[axis] * exact(np.arange(WINDOW_PIXELS) + 0.5) + start[axis] - first[axis]
        places = g("Range", half, planes("Shape")[2].astype(np.float64), one)
        far = ((places[:, None] - centres) / widths[axis])("Abs")("Min", two)
        near = (far * exact(1.5) - exact(2.5)) * far * far + one
        weights = g("Where", far >= one, (((far - exact(5)) * far + exact(8)) * far - exact(4)) * exact(-0.5), near)
        weights = (weights / weights.reduce("Sum", 0) * unit)("Round") / unit
        planes = (planes @ weights + half)("Floor")("Clip", exact(0), exact(255))("Transpose", perm=[0, 2, 1])
    return planes("Transpose", perm=[1, 2, 0]).astype(np.uint8)


def _jumps(g: Composite, known: jumps.Jumps, cells: Value, fixed: Value, count: Value) -> Value:
    unit = (cells @ known.axes - known.centre)("LpNormalization")
    per_cell = g.constant([min(jumps.VOTES_PER_CELL, len(known.words))])
    priorities, words = (unit @ (known.words + known.kinds / 2).T).best(per_cell)
    votes = (g("Gather", known.offsets, words) + jumps.centres(WINDOWS)[:, None]).clip(0, 1).reshape(-1, 4)
    shared, own, other = overlaps(votes, fixed)
    new = (~((shared - (own + other - shared) * jumps.REPEAT).reduce("Max", 1) > 0.0)).where()
    votes = votes("Gather", new)
    taken = votes("Gather", distinct(votes, priorities.reshape(-1)("Gather", new), count, jumps.REPEAT))
    return taken("Pad", g.join([[0, 0], count - taken.length(), [0]]))


def _traits(g: Composite, boxes: Value, shift: Value, scale: Value, step: Value) -> Value:
    sides = (boxes[:, 2:] - boxes[:, :2])("Max", 0.002)("Log")
    size, aspect = (sides[:, :1] + sides[:, 1:]) / 4.0 + 1.0, (sides[:, :1] - sides[:, 1:]) / 2.0
    none, jumped = size * 0.0, g("Range", 0, boxes.length()[0], 1)[:, None] >= WINDOWS
    columns = [size, size * size, aspect, aspect * aspect * 2.0, (shift + 0.65) * 5.0, (scale - 12.0) / 4.0]
    return g.join([*columns, none + (step > 0).astype(np.float32), jumped.astype(np.float32) * 3.0, none + 2.0], 1)


def _region_weights(g: Composite, boxes: Value) -> Value:
    """(regions, windows, cells): each cell's share of a region's area."""
    start, size = (each("Gather", _TWICE, axis=1) for each in (boxes, boxes[:, 2:] - boxes[:, :2]))
    edges = ((start + size * windows.REGIONS[:, None]).clip(0, 1) * float(GRID))[:, :, :, None]
    lines = np.arange(GRID, dtype=np.float32)
    lengths = (edges[:, :, 2:]("Min", lines + 1) - edges[:, :, :2]("Max", lines))("Relu")
    areas = (lengths[:, :, 1, :, None] * lengths[:, :, 0, None]).reshape(0, 0, -1)
    total = areas.reduce("Sum", 2)[:, :, None]
    return areas * ((total >= 1e-6).astype(np.float32) / total("Max", 1e-6))
