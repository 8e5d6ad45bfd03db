from functools import cache

import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import scene_of

from boxhound import BoxhoundError
from boxhound.features.descriptors import DESCRIPTORS
from boxhound.search import hamming, neighbours
from boxhound.search.codes import CODES, learn_code
from boxhound.search.codes.coder import Coder
from boxhound.search.neighbours import Neighbours


def unit_vectors(count, seed=0, width=96):
    """Off centre, and far wider along a few directions than the rest, as descriptors are."""
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((width, width)))[0]
    vectors = np.random.default_rng(seed).standard_normal((count, width)) / np.arange(4, width + 4) ** 0.7 @ turn + 0.1
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f")


@cache
def coder_for(name, bits):
    return learn_code(unit_vectors(2000), name, bits)


def recall(name, bits):
    pool, queries, coder = unit_vectors(2000), unit_vectors(200, 1), coder_for(name, bits)
    found = hamming.flat(coder.encode(pool)).search(coder.encode(queries), 100)[1]
    return (faiss.knn(queries, pool, 10)[1][:, :, None] == found[:, None]).any(axis=2).mean()


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_descriptor_contract(name):
    descriptor, (first, second) = DESCRIPTORS[name], (scene_of(seed)[0] for seed in (0, 1))
    odd = [Image.new("RGB", size, colour) for size, colour in (((1, 1), "black"), ((3000, 2), "white"))]
    vectors = np.array([descriptor.describe(each) for each in (first, first.resize((200, 150)), second, *odd)], "f")
    assert vectors.shape == (5, descriptor.width) and np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-2)
    assert 1 - vectors[0] @ vectors[1] < (1 - vectors[0] @ vectors[2]) / 2


def test_gist_tells_orientation_and_place():
    stripes = np.zeros((96, 96), np.uint8) + 120
    stripes[:24, :24] += np.uint8(100) * (np.arange(24) % 4 < 2)
    upright, level = (DESCRIPTORS["gist"].describe(Image.fromarray(each)) for each in (stripes, stripes.T))
    assert [np.unravel_index(each.argmax(), (4, 8, 16)) for each in (upright, level)] == [(0, 0, 0), (0, 4, 0)]


@pytest.mark.parametrize("name", CODES)
def test_code_contract(name):
    vectors, coder = unit_vectors(500, 2), coder_for(name, 32)
    codes = coder.encode(vectors)
    assert codes.shape == (500, 4) and codes.dtype == np.uint8 and len(np.unique(codes, axis=0)) > 450
    assert np.array_equal(Coder.from_arrays(coder.to_arrays()).encode(vectors), codes)
    assert name == "lsh" or recall(name, 32) > recall("lsh", 32) + 0.03


@pytest.mark.parametrize("name", CODES)
def test_a_code_of_more_bits_than_dimensions_from_one_vector(name):
    one = unit_vectors(1, width=8)
    assert learn_code(one, name, 256).encode(one).shape == (1, 32)


def test_more_bits_find_more_and_odd_ones_are_refused():
    assert recall("itq", 32) < recall("itq", 256) > 0.95
    for name, bits in (("pq", 64), ("itq", 24), ("itq", 100), ("itq", 264)):
        with pytest.raises(BoxhoundError, match=r"no code|from 32 to 256"):
            learn_code(unit_vectors(9), name, bits)


@pytest.mark.parametrize("name, bits", [("flat", 256), ("inverted", 256), ("table", 32)])
def test_index_contract(name, bits):
    codes, queries = (coder_for("itq", bits).encode(unit_vectors(*each)) for each in ((20_000, 3), (100, 4)))
    (index := hamming.INDEXES[name](codes[:15_000])).add(codes[15_000:])
    distances, rows = index.search(queries, 10)
    every = np.bitwise_count(queries[:, None] ^ codes).sum(axis=2)
    assert np.array_equal(distances, np.take_along_axis(every, rows, axis=1))
    assert hamming.recall(distances, np.sort(every)[:, :10]) >= (1 if name == "flat" else 0.93)
    assert name != "inverted" or index.nprobe < index.nlist / 2


@given(counts=st.lists(st.integers(0, 60), max_size=4).map(sorted), wanted=st.integers(1, 70))
def test_few_neighbours_are_exact(counts, wanted):
    vectors, query = unit_vectors(60), unit_vectors(1, 1)
    found = Neighbours(vectors.__getitem__, 96)
    for count in [0, *counts]:
        found.grow(count)
        ((rows, _),) = found.nearest(query, wanted)
        assert rows.tolist() == np.argsort(-(vectors[:count] @ query[0]))[:wanted].tolist()


def test_many_neighbours_are_reranked_through_every_stage_and_after_saving(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_EXACT", 96 * 1000)
    monkeypatch.setattr(hamming, "MOST_SCANNED", 5000)
    vectors, queries = unit_vectors(12_000), unit_vectors(40, 1)
    found = Neighbours(vectors.__getitem__, 96)
    for count in (1000, 2000, 3000, 9000, 12_000):
        found.grow(count)
        assert found.coded == (count > 1000)
        if found.coded:
            arrays, found = found.to_arrays(), Neighbours(vectors.__getitem__, 96)
            found.restore(arrays)
        rows, cosines = map(np.array, zip(*found.nearest(queries, 10), strict=True))
        assert np.allclose(cosines, (vectors[rows] * queries[:, None]).sum(axis=2), atol=1e-5)
        assert (rows[:, :, None] == faiss.knn(queries, vectors[:count], 10)[1][:, None]).any(axis=2).mean() > 0.9
