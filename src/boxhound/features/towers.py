"""The three networks, built from the hub's weights: OWL-ViT for windows and for words, and DINOv2 for the grid."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from boxhound.features.graph import Graph
from boxhound.features.layout import GRID, TEXT_TOKENS
from boxhound.features.transformer import Block, Layer, Shape, transform

_DEPTH = 12
_TOKENS = GRID * GRID + 1


class _Weights:
    def __init__(self, folder: Path) -> None:
        self._file = safe_open(folder / "model.safetensors", "np")

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self._file.get_tensor(name)

    def layer(self, name: str) -> Layer:
        return self[f"{name}.weight"].T, self[f"{name}.bias"]


def build_windows(folder: Path, weight_bits: int) -> bytes:
    """RGB bytes in; for each window its box, its unit embedding, and the shift and scale of its name logit."""
    weights, graph, tower = _Weights(folder), Graph(weight_bits), "owlvit.vision_model"
    x = _embed_patches(
        graph,
        weights[f"{tower}.embeddings.patch_embedding.weight"],
        first=weights[f"{tower}.embeddings.class_embedding"],
        positions=weights[f"{tower}.embeddings.position_embedding.weight"],
        mean=(0.48145466, 0.4578275, 0.40821073),
        deviation=(0.26862954, 0.26130258, 0.27577711),
        integer=graph.quantised,
    )
    x = graph.op("LayerNormalization", x, *weights.layer(f"{tower}.pre_layernorm"))
    shape = Shape(_TOKENS, 768, 1e-5, "QuickGelu")
    x = transform(graph, x, _clip_blocks(weights, tower), weights.layer(f"{tower}.post_layernorm"), shape)
    whole, patches = graph.multi("Split", 2, x, [1, _TOKENS - 1], axis=0)
    x = graph.op("LayerNormalization", graph.op("Mul", patches, whole), *weights.layer("layer_norm"))

    # The heads stay in float32: their input has outliers that no rotation reaches.
    box = x
    for name in ("dense0", "dense1"):
        box = graph.op("Gelu", graph.linear(box, *weights.layer(f"box_head.{name}")))
    box = graph.op("Add", graph.linear(box, *weights.layer("box_head.dense2")), _box_prior())
    scale = graph.op("Elu", graph.linear(x, *weights.layer("class_head.logit_scale")))
    return graph.serialise(
        {
            "centre_size": graph.op("Sigmoid", box),
            "embedding": graph.op("LpNormalization", graph.linear(x, *weights.layer("class_head.dense0"))),
            "shift": graph.linear(x, *weights.layer("class_head.logit_shift")),
            "scale": graph.op("Add", scale, 1.0),
        }
    )


def build_words(folder: Path) -> bytes:
    """Token ids in; their unit embedding out."""
    graph = Graph()
    tokens = graph.input("tokens", np.int64, [TEXT_TOKENS])
    ends = graph.op("ArgMax", tokens)  # the end token has the highest id
    return _read_text(folder, graph, tokens, np.arange(TEXT_TOKENS), np.tri(TEXT_TOKENS, dtype=bool), ends)


def build_word_list(folder: Path, weight_bits: int, opening: int, count: int) -> bytes:
    """As `build_words`, for `count` texts that share their `opening` tokens, and go on with one word and the end."""
    graph, places = Graph(weight_bits), np.arange(opening + 2 * count)
    texts, steps = np.divmod(places - opening, 2)
    seen = np.tri(len(places), dtype=bool) & ((places < opening) | (texts[:, None] == texts))
    positions = np.where(places < opening, places, opening + steps)
    tokens = graph.input("tokens", np.int64, [len(places)])
    return _read_text(folder, graph, tokens, positions, seen, places[opening + 1 :: 2])


def _read_text(
    folder: Path, graph: Graph, tokens: str, positions: NDArray[np.intp], seen: NDArray[np.bool_], ends: Any
) -> bytes:
    weights, tower = _Weights(folder), "owlvit.text_model"
    x = graph.op("Gather", weights[f"{tower}.embeddings.token_embedding.weight"], tokens)
    x = graph.op("Add", x, weights[f"{tower}.embeddings.position_embedding.weight"][positions])
    shape = Shape(len(positions), 512, 1e-5, "QuickGelu", seen)
    x = transform(graph, x, _clip_blocks(weights, tower), weights.layer(f"{tower}.final_layer_norm"), shape)
    embedding = graph.op("MatMul", graph.op("Gather", x, ends), weights["owlvit.text_projection.weight"].T)
    return graph.serialise({"embedding": graph.op("LpNormalization", embedding)})


def build_grid(folder: Path, weight_bits: int, grid: int) -> bytes:
    """RGB bytes in; the whole image's token and then one for each cell out."""
    weights, graph = _Weights(folder), Graph(weight_bits)
    trained = weights["embeddings.position_embeddings"][0]
    positions = _resize_positions(trained[1:], grid) + weights["embeddings.patch_embeddings.projection.bias"]
    x = _embed_patches(
        graph,
        weights["embeddings.patch_embeddings.projection.weight"],
        first=weights["embeddings.cls_token"].ravel(),
        positions=np.vstack([trained[:1], positions]),
        mean=(0.485, 0.456, 0.406),
        deviation=(0.229, 0.224, 0.225),
        integer=False,
    )
    shape = Shape(grid * grid + 1, 384, 1e-6, "Gelu")
    return graph.serialise({"tokens": transform(graph, x, _dino_blocks(weights), weights.layer("layernorm"), shape)})


def _embed_patches(
    graph: Graph,
    kernel: NDArray[Any],
    first: NDArray[Any],
    positions: NDArray[Any],
    mean: tuple[float, ...],
    deviation: tuple[float, ...],
    integer: bool,
) -> str:
    """Resize RGB bytes and project their patches, with the colour normalisation folded into the weights."""
    (width, _, side, _), grid = kernel.shape, math.isqrt(len(positions))
    # Resizing in the graph keeps an exported detector equal to this one. One level in a few pixels would part them.
    pixels = graph.op("Unsqueeze", graph.input("pixels", np.uint8, ["height", "width", 3]), [0])
    bicubic = {"mode": "cubic", "cubic_coeff_a": -0.5, "antialias": 1, "exclude_outside": 1}
    pixels = graph.op("Resize", pixels, "", "", [1, grid * side, grid * side, 3], **bicubic)
    patches = graph.op("Transpose", graph.op("Reshape", pixels, [grid, side, grid, side * 3]), perm=[0, 2, 1, 3])
    patches = graph.op("Reshape", patches, [grid * grid, -1])
    weight = (kernel.transpose(2, 3, 1, 0) / (255 * np.array(deviation))[:, None]).reshape(-1, width)
    grey = 116  # near the mean colour, so that rounding the weights matters least
    bias = np.tile(grey - 255 * np.array(mean), side * side) @ weight
    if integer:
        x = graph.linear_bytes(patches, 1.0, grey, weight, bias)
    else:
        x = graph.linear(graph.op("Sub", graph.op("Cast", patches, to=1), float(grey)), weight, bias)
    return graph.op("Add", graph.op("Concat", first[None], x, axis=0), positions)


def _clip_blocks(weights: _Weights, tower: str) -> Iterator[Block]:
    attention = [f"self_attn.{part}_proj" for part in ("q", "k", "v", "out")]
    for index in range(_DEPTH):
        names = ["layer_norm1", *attention, "layer_norm2", "mlp.fc1", "mlp.fc2"]
        yield Block(*(weights.layer(f"{tower}.encoder.layers.{index}.{name}") for name in names))


def _dino_blocks(weights: _Weights) -> Iterator[Block]:
    attention = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    gains = {"attention.output.dense": "layer_scale1", "mlp.fc2": "layer_scale2"}
    for index in range(_DEPTH):
        layers = []
        for name in ["norm1", *attention, "attention.output.dense", "norm2", "mlp.fc1", "mlp.fc2"]:
            weight, bias = weights.layer(f"encoder.layer.{index}.{name}")
            gain = weights[f"encoder.layer.{index}.{gains[name]}.lambda1"] if name in gains else np.float32(1)
            layers.append((weight * gain, bias * gain))
        yield Block(*layers)


def _box_prior() -> NDArray[Any]:
    """The logits of each cell's default box, from which OWL-ViT predicts offsets."""
    y, x = (np.indices((GRID, GRID)).reshape(2, -1) + 1) / GRID
    prior = np.stack([x, y, np.full_like(x, 1 / GRID), np.full_like(x, 1 / GRID)], axis=1)
    return np.log(prior + 1e-4) - np.log1p(1e-4 - prior)


def _resize_positions(positions: NDArray[Any], grid: int) -> NDArray[Any]:
    """Resample DINOv2's square of position embeddings to our grid as it was trained to: cubic, a = -0.75."""
    side = round(len(positions) ** 0.5)
    centres = (np.arange(grid) + 0.5) * side / grid - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    far = np.abs(taps - centres[:, None])
    kernel = np.where(far <= 1, (1.25 * far - 2.25) * far**2 + 1, -0.75 * (((far - 5) * far + 8) * far - 4))
    resample = np.zeros((grid, side))
    np.add.at(resample, (np.arange(grid)[:, None], taps.clip(0, side - 1).astype(int)), kernel)
    return np.kron(resample, resample) @ positions
