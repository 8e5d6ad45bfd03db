"""A huge project, grown from a real pool's features by perturbing and repeating them."""

import hashlib
import shutil

import numpy as np
from common import class_names

from boxhound import Project
from boxhound.parallel import batched
from boxhound.workflows.ingest import index
from boxhound.workflows.simulation import Script

GAIN, DRIFT, JITTER = 0.2, 0.3, 0.005


def real_pool(args, name):
    """The set's encoded pool, and its true labels by image id."""
    project = Project.open_or_create(args.work / name, class_names(args.data / name / "pool.json"))
    project.add(args.data / name / "pool")
    return project, Script(args.data / name / "pool.json", 0).answers(project.store)[0]


def drifted(vectors, rng, by=DRIFT):
    """Each moves in a random direction, by that share of its length."""
    vectors = vectors.astype(np.float32)
    length, noise = np.linalg.norm(vectors, axis=1, keepdims=True), rng.standard_normal(vectors.shape, np.float32)
    moved = vectors + by * length * noise / np.sqrt(vectors.shape[1])
    return moved * length / np.linalg.norm(moved, axis=1, keepdims=True)


def perturb(records, rng):
    """Every principal component of every image gets a gain of its own, so each window moves in its own way."""
    for field in ("embeddings", "cells"):
        records[field]["steps"] *= 1 + GAIN * rng.standard_normal(records[field]["steps"].shape, np.float32)
        records[field]["mean"] = drifted(records[field]["mean"], rng)
    shifts = 65535 * JITTER * rng.standard_normal((len(records), 1, 2))
    records["boxes"] = (records["boxes"] + np.tile(shifts, 2)).clip(0, 65535)
    records["whole"] = drifted(records["whole"], rng)
    return records


def grown(args, real, images, with_windows):
    """Image n repeats the real image (n - 1) % count + 1, and its file is a link to that one's. It is kept."""
    folder = args.work / f"{real.folder.name}-{images}-{with_windows}"
    if (folder / "grown").exists():
        return Project(folder)
    shutil.rmtree(folder, ignore_errors=True)
    project, rng = Project.create(folder, real.classes.names()), np.random.default_rng(0)
    store, pool, originals = project.store, project.pool, real.store.images.all()
    targets = [(path := real.store.images.locate(each), path.stat()) for each in originals]
    for numbers in batched(range(images), 1000):
        (files := store.own_images / f"{numbers[0]:09}").mkdir(parents=True)
        sources, rows = np.array(numbers) % len(originals), []
        with store.database.transaction():
            for number, source in zip(numbers, sources, strict=True):
                (target, stat), original = targets[source], originals[source]
                (path := files / f"{number}-{original.name}").symlink_to(target)
                name = hashlib.sha256(str(number).encode()).hexdigest()
                rows.append(store.images.add(name, path.name, original.width, original.height))
                store.images.link(rows[-1], path, stat.st_size, stat.st_mtime_ns)
        pool.looks.records.write(rows, drifted(real.pool.looks.read(sources + 1), rng).astype("<f2"))
        if numbers[0] < with_windows:
            pool.records.write(rows, perturb(real.pool.records.read(sources + 1).view(pool.method.record)[:, 0], rng))
    store.images.remember_folder(store.own_images)
    index(pool)
    (folder / "grown").touch()
    return project
