"""Slow versions of the classic features, written straight from their definitions."""

import numpy as np
from scipy.ndimage import gaussian_filter


def sift(grey, x, y, size):
    width, values = size / 4, np.zeros((4, 4, 8))
    down, across = np.gradient(gaussian_filter(grey.astype(float), width / 6, mode="nearest", truncate=3))
    turns, (rows, columns) = np.arctan2(down, across) / (2 * np.pi) * 8, np.indices(grey.shape) + 0.5
    for row, column, direction in np.ndindex(values.shape):
        near = (1 - abs(rows - y - (row - 1.5) * width) / width).clip(0)
        near *= (1 - abs(columns - x - (column - 1.5) * width) / width).clip(0)
        along = (1 - abs((turns - direction + 4) % 8 - 4)).clip(0)
        window = np.exp(-((row - 1.5) ** 2 + (column - 1.5) ** 2) / 8)
        values[row, column, direction] = window * (near * along * np.hypot(down, across)).sum() / width**2
    contrast = np.linalg.norm(values)
    values = np.minimum(values.ravel() / contrast, 0.2)
    return values / np.linalg.norm(values) * min(1, contrast)


def code(vocabulary, descriptor):
    """The weight of every word."""
    branch = np.linalg.norm(vocabulary.branches - descriptor, axis=1).argmin()
    shifted = vocabulary.words[branch].astype(float) - descriptor
    nearest = np.linalg.norm(shifted, axis=1).argsort()[:5]
    covariance = shifted[nearest] @ shifted[nearest].T
    weights = np.linalg.solve(covariance + 1e-4 * np.trace(covariance) * np.eye(5), np.ones(5))
    out = np.zeros(vocabulary.words.shape[:2])
    out[branch, nearest] = weights / weights.sum()
    return out.ravel()


def vector(codes, layout, window, words):
    """(regions, words)"""
    marks = codes.nearest if layout.counted else codes.weighted
    (x1, y1, x2, y2), x, y = window, marks["x"] + 1e-3, marks["y"] + 1e-3
    u, v = (x - x1) / (x2 - x1), (y - y1) / (y2 - y1)
    regions = [(a <= u) & (u < c) & (b <= v) & (v < d) for a, b, c, d in layout.cells]
    if layout.context:
        regions += [v < 0, (v >= 0) & (v < 1) & ~regions[0], v >= 1]
    pooled = np.zeros((len(regions), words))
    for out, inside in zip(pooled, regions, strict=True):
        for word, _, _, value in marks[inside].tolist():
            out[word] = out[word] + 1 if layout.counted else max(out[word], value)
    if layout.context:
        return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-9)
    return pooled / max(np.linalg.norm(pooled), 1e-9) * np.sqrt(len(pooled))


def dense(row, words):
    out = np.zeros((len(row.scales), words))
    for region, scale in enumerate(row.scales):
        own = slice(*row.starts[region : region + 2])
        out[region, row.words[own]] = row.values[own] * scale
    return out
