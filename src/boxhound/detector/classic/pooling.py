"""Sparse max pooling over thousands of windows.

A loop over windows would read the image's codes again for each. Here the loop is over words, and each mark is held
against hundreds of regions at once, a byte for each, which the processor's vector units do in a few steps.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Floats
from boxhound.detector.classic.layout import Layout
from boxhound.detector.classic.vocabulary import Codes
from boxhound.detector.windows import Array

_BLOCK = 512  # regions
_WORDS = 64  # pooled before they are weighed; stopping after each would cost a wrongly guessed branch


class Row(NamedTuple):
    """One window's vector. A region's entries lie from its start to the next one's, and are to be scaled."""

    words: NDArray[np.uint16]
    values: NDArray[np.integer]
    starts: NDArray[np.intp]
    scales: Array


def project(
    codes: Codes,
    layout: Layout,
    windows: Floats,
    weights: Array,
    outputs: NDArray[np.uint8] | None = None,
    count: int = 1,
) -> Array:
    """(count, windows): the windows' vectors times (regions, words) `weights`, without ever making the vectors.

    `outputs` says, for each weight, which of `count` sums it goes to.
    """
    marks, kind = _source(codes, layout)
    sums, squares = np.empty((len(layout), len(windows), count), np.float32), []
    for at, regions in enumerate(layout.regions(windows)):
        distinct, places = _arranged(regions)
        out = np.empty((len(distinct), count + 1, _BLOCK), np.float32)
        _project(marks, distinct, kind, weights[at], None if outputs is None else outputs[at], out)
        found = out[places // _BLOCK, :, places % _BLOCK]
        sums[at] = found[:, 1:]
        squares.append(found[:, 0])
    return np.einsum("rwo,rw->ow", sums, layout.scales(np.stack(squares)))


def rows(codes: Codes, layout: Layout, windows: Floats) -> list[Row]:
    marks, kind = _source(codes, layout)
    found, step = [], _BLOCK // len(layout)
    for first in range(0, len(windows), step):
        regions = layout.regions(windows[first : first + step]).swapaxes(0, 1).reshape(-1, 4)
        words, values, starts, squares = _collect(marks, _blocks(regions)[0], kind, len(regions))
        for at, scales in enumerate(layout.scales(squares.reshape(-1, len(layout)).T).T):
            own = starts[at * len(layout) :][: len(layout) + 1]
            found.append(
                Row(words[own[0] : own[-1]].copy(), values[own[0] : own[-1]].copy(), own - own[0], scales.copy())
            )
    return found


def _source(codes: Codes, layout: Layout) -> tuple[NDArray[np.void], np.dtype[Any]]:
    """The marks to pool, and the type to pool them in, which tells the kernels whether to count."""
    return (codes.nearest, np.dtype(np.uint16)) if layout.counted else (codes.weighted, np.dtype(np.uint8))


def _arranged(regions: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Blocks of the distinct regions, and where each region went. Neighbours share a block, so it skips most marks."""
    keys, places = np.unique(np.ascontiguousarray(regions).view(np.uint32).ravel(), return_inverse=True)
    distinct = keys.view(np.uint8).reshape(-1, 4)
    edges = np.hstack([distinct[:, :2], distinct[:, :2].astype(int) + distinct[:, 2:]])

    def ordered(some: NDArray[np.intp]) -> NDArray[np.intp]:
        if len(some) <= _BLOCK:
            return some
        some = some[np.argsort(edges[some, edges[some].var(axis=0).argmax()])]
        half = -(-len(some) // _BLOCK) // 2 * _BLOCK
        return np.concatenate([ordered(some[:half]), ordered(some[half:])])

    order = ordered(np.arange(len(distinct)))
    return _blocks(distinct[order]), np.argsort(order)[places]


def _blocks(regions: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(blocks, 4, regions in each), filled up with the last."""
    filled = regions[np.arange(len(regions) + -len(regions) % _BLOCK).clip(max=len(regions) - 1)]
    return np.ascontiguousarray(filled.reshape(-1, _BLOCK, 4).swapaxes(1, 2))


@numba.njit(cache=True, nogil=True)
def _cover(regions: Any, covers: Any, touched: Any) -> None:
    """For each column and each line, all ones for the regions that it runs through; and whether there are any."""
    for axis in range(2):
        first, count = regions[axis], regions[axis + 2]
        for place in range(256):
            cover, some = covers[axis, place], np.uint8(0)
            for at in range(_BLOCK):
                cover[at] = 255 if np.uint8(place - first[at]) < count[at] else 0
                some = np.uint8(some | cover[at])
            touched[axis, place] = some > 0


@numba.njit(inline="always")
def _pool(mark: Any, covers: Any, table: Any, row: int, first: bool) -> None:
    """The `first` mark of a word replaces what its row held."""
    x, y, value, kept = mark.x, mark.y, mark.value, table.dtype.type(first - 1)
    for at in range(_BLOCK):
        inside = np.uint8(covers[0, x, at] & covers[1, y, at])
        if table.itemsize == 2:
            table[row, at] = (table[row, at] & kept) + (inside & 1)
        else:
            table[row, at] = max(np.uint8(table[row, at] & kept), np.uint8(inside & value))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _project(marks: Any, blocks: Any, kind: Any, weights: Any, outputs: Any, out: Any) -> None:
    """`out` is (blocks, the squared length and then the outputs, regions in each)."""
    near, table = np.empty(len(marks) + 1, np.uint32), np.zeros((_WORDS, _BLOCK), kind)
    words = np.zeros(_WORDS, np.uint16)
    covers, touched = np.empty((2, 256, _BLOCK), np.uint8), np.empty((2, 256), np.uint8)
    sums = np.empty((out.shape[1], _BLOCK), np.float32)  # a copy, which the compiler knows to overlap nothing
    for block in range(len(blocks)):
        _cover(blocks[block], covers, touched)
        sums[:] = 0
        count = np.uint64(0)
        for index in range(len(marks)):
            near[count] = index
            count += np.uint64(touched[0, marks[index].x] & touched[1, marks[index].y])
        row, last = -1, -1
        for index in range(np.int64(count)):
            mark = marks[near[index]]
            first = mark.word != last
            row, last = row + first, int(mark.word)
            if row == _WORDS:
                _weigh(table, words, weights, outputs, sums)
                row = 0
            words[np.uint64(row)] = mark.word
            _pool(mark, covers, table, np.uint64(row), first)
        table[row + 1 :] = 0
        _weigh(table, words, weights, outputs, sums)
        out[block] = sums


@numba.njit(inline="always", fastmath=True)
def _weigh(table: Any, words: Any, weights: Any, outputs: Any, sums: Any) -> None:
    """Four words at a time, which saves most of the trips to memory."""
    for row in range(0, _WORDS, 4):
        a, b, c, d = weights[words[row]], weights[words[row + 1]], weights[words[row + 2]], weights[words[row + 3]]
        for at in range(_BLOCK):
            p, q = np.float32(table[row, at]), np.float32(table[row + 1, at])
            r, s = np.float32(table[row + 2, at]), np.float32(table[row + 3, at])
            sums[0, at] += p * p + q * q + r * r + s * s
            if outputs is None:
                sums[1, at] += a * p + b * q + c * r + d * s
    if outputs is not None:
        for row in range(_WORDS):
            weight, into = weights[words[row]], sums[1 + outputs[words[row]]]
            for at in range(_BLOCK):
                into[at] += weight * np.float32(table[row, at])


@numba.njit(cache=True, nogil=True)
def _collect(marks: Any, regions: Any, kind: Any, count: int) -> tuple[Any, Any, Any, Any]:
    """The words and values of the first `count` regions, one after another; their starts; and their squared lengths."""
    present, words = np.empty(len(marks), np.uint16), 0
    for index in range(len(marks)):
        present[words] = marks[index].word
        words += index + 1 == len(marks) or marks[index + 1].word != marks[index].word
    table, word = np.zeros((words, _BLOCK), kind), 0
    covers = np.empty((2, 256, _BLOCK), np.uint8)
    _cover(regions, covers, np.empty((2, 256), np.uint8))
    for mark in marks:
        word += mark.word != present[word]
        _pool(mark, covers, table, word, False)
    starts, squares = np.zeros(count + 1, np.int64), np.zeros(count, np.float32)
    kept, values = np.empty((count, words + 1), np.uint16), np.empty((count, words + 1), kind)
    for first in range(0, words, 64):  # a few lines of the table at a time, which stay in cache
        for at in range(count):
            end, square = starts[at + 1], 0
            for word in range(first, min(first + 64, words)):
                value = table[word, at]
                kept[at, end], values[at, end] = present[word], value
                end += value > 0
                square += int(value) ** 2
            starts[at + 1], squares[at] = end, squares[at] + square
    kept_flat, values_flat = kept.ravel(), values.ravel()
    for at in range(count):
        for entry in range(starts[at + 1]):
            kept_flat[starts[at] + entry], values_flat[starts[at] + entry] = kept[at, entry], values[at, entry]
        starts[at + 1] += starts[at]
    return kept_flat, values_flat, starts, squares
