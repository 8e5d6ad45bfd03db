"""The real networks, held to what transformers gives (see reference/make.py)."""

from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from boxhound.boxes import iou
from boxhound.features import models, runtime
from boxhound.features.packing import RECORD, pack, unpack
from boxhound.features.pretrained import PretrainedEncoder, get_encoder
from boxhound.features.words import embed_names, embed_texts, load_lexicon
from boxhound.images import load_image

HERE = Path(__file__).with_name("reference")
REFERENCE = dict(np.load(HERE / "reference.npz"))
SCENE = load_image(HERE / "scene.png").pixels


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


@pytest.mark.parametrize(
    ("bits", "least_cosine", "least_overlap", "logit_error"),
    [(32, 0.99999, 0.999, 0.002), (8, 0.98, 0.9, 0.4), (7, 0.97, 0.9, 0.4)],
)
def test_image_towers_match_transformers(bits, least_cosine, least_overlap, logit_error, monkeypatch, tmp_path):
    if bits == 8:
        bits = runtime.weight_bits()  # 7 where this processor would overflow
    else:
        monkeypatch.setenv("BOXHOUND_CACHE", str(tmp_path))
    monkeypatch.setattr(runtime, "weight_bits", lambda: bits)
    features = PretrainedEncoder().encode(SCENE)

    assert cosines(features.embeddings[0, ::48], REFERENCE["embeddings"]).mean() > least_cosine
    assert cosines(features.cells[0, ::48], REFERENCE["cells"]).mean() > least_cosine
    assert cosines(features.whole[0], REFERENCE["whole"]) > least_cosine
    logits = (features.embeddings[0] @ REFERENCE["text_embeddings"].T + features.shift.T) * features.scale.T
    assert np.abs(logits - REFERENCE["logits"]).mean() < logit_error
    centre, size = np.hsplit(REFERENCE["centre_size"], 2)
    overlaps = np.diag(iou(features.boxes[0], np.hstack([centre - size / 2, centre + size / 2]).clip(0, 1)))
    assert np.median(overlaps) > least_overlap


def test_text_tower_and_tokenizer_match_transformers():
    assert cosines(embed_texts(REFERENCE["texts"].tolist()), REFERENCE["text_embeddings"]).min() > 0.99999


def test_names_of_any_length_and_script_embed():
    vectors = embed_names(["a scratch", "scratch", "very " * 90, "красная панда", "<|endoftext|>"])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert np.allclose(vectors[0], vectors[1])


def test_a_named_folder_replaces_the_hub(tmp_path, monkeypatch):
    for model in (models.OWL_VIT, models.DINO):
        (tmp_path / model.name).mkdir()
        for file in model.files:
            (tmp_path / model.name / file).symlink_to(hf_hub_download(model.repository, file, revision=model.revision))
    expected = get_encoder().encode(SCENE)
    monkeypatch.setenv("BOXHOUND_MODELS", str(tmp_path))
    monkeypatch.setenv("BOXHOUND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(models, "_download", lambda *_: pytest.fail("it went to the hub"))
    stages = []
    assert (
        np.median(
            np.diag(iou(PretrainedEncoder(lambda *step: stages.append(step)).encode(SCENE).boxes[0], expected.boxes[0]))
        )
        > 0.9
    )
    assert len(stages) == 4
    PretrainedEncoder(lambda *_: pytest.fail("it was built twice"))


@pytest.mark.parametrize(("starts", "provider", "bits"), [(True, "CUDA", {32}), (False, "CPU", {7, 8})])
def test_a_gpu_is_used_only_if_it_starts(starts, provider, bits, monkeypatch):
    class Session(runtime.onnxruntime.InferenceSession):
        def __init__(self, model, options, providers):
            super().__init__(model, options, providers=["CPUExecutionProvider"])
            self.get_providers = lambda: providers if starts else providers[-1:]

    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", Session)
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: listed)
    monkeypatch.setattr(runtime, "best_provider", runtime.best_provider.__wrapped__)
    assert runtime.best_provider() == f"{provider}ExecutionProvider"
    assert runtime.weight_bits() in bits


@pytest.mark.parametrize("pixels", [SCENE, Image.new("RGB", (1, 1)), Image.new("RGB", (3000, 2), "white")])
def test_any_image_encodes_and_survives_packing(pixels):
    features = get_encoder().encode(pixels)
    assert features.boxes.min() >= 0 and features.boxes.max() <= 1
    assert (features.boxes[..., 2:] >= features.boxes[..., :2]).all()
    assert np.linalg.norm(features.whole) == pytest.approx(1, abs=1e-4)

    stored = unpack(pack(features))
    assert np.abs(stored.boxes - features.boxes).max() < 1e-4
    for packed, plain in ((stored.embeddings, features.embeddings), (stored.cells, features.cells)):
        restored = packed @ np.eye(plain.shape[2], dtype=np.float32)
        assert np.linalg.norm(restored - plain) < 0.22 * np.linalg.norm(plain - plain.mean(axis=1))


def test_the_lexicon_holds_what_the_text_tower_makes_of_single_words():
    closest = (embed_texts(["a photo of a dog", "a photo of a giraffe"]) @ load_lexicon().T).max(axis=1)
    assert closest.min() > 0.99 and len(load_lexicon()) > 30_000


def test_a_record_is_small():
    assert RECORD.itemsize <= 150_000


@pytest.fixture(scope="module")
def stored():
    return unpack(pack(get_encoder().encode(SCENE)))


@settings(max_examples=12)
@given(columns=st.integers(0, 5), seed=st.integers(0, 99))
def test_packed_products_equal_plain_ones(stored, columns, seed):
    weights = np.random.default_rng(seed).standard_normal((512, columns), np.float32)
    plain = stored.embeddings @ np.eye(512, dtype=np.float32)
    assert np.allclose(stored.embeddings @ weights, plain @ weights, atol=1e-4)
