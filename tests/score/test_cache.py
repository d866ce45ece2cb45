"""readings.db: older files, damage, its bound and a full disk."""

import hashlib
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from safetensors.numpy import save

from sitelens.core.profiles.models import profile
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Reading, Window
from sitelens.core.score import cache
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings

SMALL, WINDOW = profile("small"), Window((256,), (9, 15, 21))
TEXT = "The train left the station early in the morning and reached the coast before noon. " * 30


def reading(number):
    return Reading(np.full((255, 5), number, np.float32), np.full((1, 3, 576), number, np.float16))


@pytest.fixture
def store(tmp_path):
    return cache.ReadingCache(tmp_path / "readings.db", SMALL, WINDOW)


def fill(store, numbers):
    store.put([([number], reading(number)) for number in numbers], "float32")


def test_a_file_of_the_first_release_is_found_and_can_be_forgotten(store, tmp_path):
    def digest(value):
        return hashlib.sha256(repr(value).encode()).hexdigest()[:32]

    revisions = SMALL.observer.revision, SMALL.performer.revision
    windows = [WINDOW, Window((192,), (12,))]
    with closing(sqlite3.connect(store.path)) as db, db:
        db.executescript(
            """pragma auto_vacuum = full; pragma journal_mode = wal;
            create table readings (tokens text, recipe text, precision text, reading blob,
                primary key (tokens, recipe, precision))"""
        )
        for window in windows:
            blob = save({"statistics": reading(7).statistics, "hidden": reading(7).hidden})
            key = opening(TEXT, window.limits[0]), (revisions, window.limits, window.layers)
            db.execute(
                "insert into readings values (?, ?, 'float32', ?)", [*map(digest, key), blob]
            )
    reader = Reader(Settings(), tmp_path, print)
    assert all((reader.recall(TEXT, SMALL, window).statistics == 7).all() for window in windows)
    reader.forget([TEXT])
    assert not any(reader.recall(TEXT, SMALL, window) for window in windows)


def damaged(data, seed):
    noise = random.Random(seed)
    # Half of the damage falls on the first page, which holds the header and the schema.
    start = noise.randrange(len(data) if seed % 2 else 4096)
    size = noise.choice([1, 16, 5000])
    rest = data[start + size :]
    return data[:start] + noise.choice([b"", noise.randbytes(size) + rest, bytes(size) + rest])


def test_damage_loses_readings_but_never_raises_or_changes_one(store, tmp_path):
    fill(store, range(6))
    whole = store.path.read_bytes()
    header_bytes = [whole[:at] + b"\x7f" + whole[at + 1 :] for at in range(100)]
    for data in [b"not a database", *header_bytes, *(damaged(whole, seed) for seed in range(200))]:
        store.path.write_bytes(data)
        for number, found in enumerate(store.get([[number] for number in range(6)], "float32")):
            assert (
                found is None or (found.hidden == number).all() & (found.statistics == number).all()
            )
        store.path.write_bytes(data)
        Reader(Settings(), tmp_path, print).forget([TEXT[:100]])
        store.path.write_bytes(data)
        fill(store, [9])
        assert store.get([[9]], "float32")[0]


def test_the_oldest_readings_make_room(store, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 400_000)
    for start in range(0, 200, 10):
        fill(store, range(start, start + 10))
        assert store.path.stat().st_size <= cache.MAX_BYTES
    kept = [bool(found) for found in store.get([[number] for number in range(200)], None)]
    assert kept == sorted(kept)
    assert sum(kept) >= 30


def test_a_calibration_fits_within_the_bound(store):
    wide = Reading(reading(0).statistics, np.zeros((3, 8, 576), np.float16))
    store.put([([number], wide) for number in range(50)], "float32")
    assert store.path.stat().st_size / 50 * 50_000 < cache.MAX_BYTES


def test_forgetting_on_a_full_disk_removes_the_whole_cache(store, tmp_path):
    resource = pytest.importorskip("resource")
    store.put([(opening(TEXT, 256), reading(1))], "float32")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        Reader(Settings(), tmp_path, print).forget([TEXT])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not store.path.exists()


def test_several_writers_can_start_on_a_new_file(store):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: fill(store, [number]), range(8)))
    assert all(store.get([[number] for number in range(8)], None))
