import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxhound.errors import StorageError
from boxhound.store import Store
from boxhound.store.images import ImageRow, digest
from boxhound.store.records import Records


def row(number, version=0):
    return ImageRow(number, digest(f"{number} {version}".encode()), "", 1, 1)


def content(image):
    return np.frombuffer(bytes.fromhex(image.sha256), np.uint8)


writes = st.lists(st.builds(row, st.integers(1, 12), st.integers(0, 1)), min_size=1, max_size=4)
cuts = st.tuples(st.sampled_from(["records", "records-index"]), st.integers(1, 70))


@given(steps=st.lists(writes | cuts, max_size=12))
def test_a_record_is_its_own_images_or_missing_whatever_is_cut_short(steps, tmp_path_factory):
    folder, log = tmp_path_factory.mktemp("records"), []
    for step in steps:
        if isinstance(step, list):
            Records(folder / "records", 32).write(step, np.array([content(each) for each in step]))
            log += step
        elif (path := folder / step[0]).exists():
            os.truncate(path, length := max(0, path.stat().st_size - step[1]))
            log = log[: length // (32 if step[0] == "records" else 20)]
        records, latest = Records(folder / "records", 32), {each.id: each for each in log}
        assert sorted(records.owners()[: len(records)].tolist()) == sorted([*latest, *[0] * (len(log) - len(latest))])
        for image in (row(number, version) for number in range(1, 14) for version in (0, 1)):
            assert records.has(image) == (latest.get(image.id) == image)
            assert not records.has(image) or np.array_equal(records.read([image.id])[0], content(image))


def test_writers_never_share_a_slot_and_far_ids_take_no_room(tmp_path):
    images, reader = [row(1 + 9973 * number) for number in range(100)], Records(tmp_path / "r", 32)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda image: Records(tmp_path / "r", 32).write([image], content(image)), images))
    assert np.array_equal(reader.read([each.id for each in images]), [content(each) for each in images])
    assert (tmp_path / "r").stat().st_size == 3200
    (tmp_path / "r").unlink()
    assert reader.edition() == 1
    with pytest.raises(StorageError, match="cleared"):
        reader.read([1])


@given(links=st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 4)), max_size=8))
def test_the_count_is_of_images_that_have_a_file(links, tmp_path_factory):
    store = Store(folder := tmp_path_factory.mktemp("store"), create=True)
    for name, number in links:
        store.images.link(store.images.add(row(number).sha256, name, 1, 1), folder / name, 0, 0)
    rows, (ids, stamps) = store.images.all(), store.images.stamps()
    assert {each.sha256 for each in rows} == {row(number).sha256 for number in dict(links).values()}
    assert store.images.count() == len(rows)
    assert list(zip(ids.tolist(), stamps.tolist(), strict=True)) == [(each.id, each.stamp) for each in rows]
    store.database.close()


@given(at=st.integers(0, 127))
def test_a_damaged_record_is_made_again_and_never_read(at, tmp_path_factory):
    path, images = tmp_path_factory.mktemp("records") / "r", [row(number) for number in range(1, 5)]
    Records(path, 32).write(images, wanted := np.array([content(each) for each in images]))
    np.memmap(path)[at] ^= 4
    records = Records(path, 32, lambda ids: [records.write([row(each)], content(row(each))) for each in ids.tolist()])
    assert np.array_equal(records.read([1, 2, 3, 4]), wanted) and len(records) == 5
