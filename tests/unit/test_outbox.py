"""Whatever is forked, killed, copied or lost, each acknowledged report is counted once."""

import json
import multiprocessing
import random
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from itertools import count

import pytest

from rejoinder.errors import UnavailableError
from rejoinder.release.usage import Usage
from rejoinder.sync import outbox as outbox_module
from rejoinder.sync.outbox import Outbox
from rejoinder.sync_api import MAX_BATCH_COUNT
from rejoinder_server.stores.folder_usage import UsageFile

ONCE = Usage(shown=1)
FORKING = multiprocessing.get_context("fork")


@pytest.fixture
def server(tmp_path):
    return UsageFile(tmp_path / "usage.sqlite")


def shown(server):
    return {key: usage.shown for key, usage in server.after("").items()}


def deliver(outbox, server, answers_arrive=True):
    outbox.save()
    for sender in outbox.senders():
        while batch := outbox.next_batch(sender):
            counted = server.add(batch)
            if not answers_arrive:
                break
            outbox.acknowledge(sender, min(counted, batch.batch))


def failing_disk(folder):
    """While this exists, SQLite cannot make its journal."""
    return folder / "reports.sqlite-journal"


class Worker:
    """A fork of this process, which goes on with its parent's outbox."""

    def __init__(self, outbox, server):
        self._pipe, theirs = FORKING.Pipe()

        def obey():
            while True:
                match theirs.recv():
                    case "add", key:
                        outbox.add({key: ONCE}, {})
                    case "deliver", answers_arrive:
                        deliver(outbox, server, answers_arrive)
                    case "save", _:
                        outbox.save()
                theirs.send("done")

        self._process = FORKING.Process(target=obey, daemon=True)
        self._process.start()

    def tell(self, *order):
        self._pipe.send(order)

    def wait(self):
        assert self._pipe.poll(30) and self._pipe.recv() == "done"

    def kill(self):
        self._process.kill()
        self._process.join()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_each_report_is_counted_once_through_forks_kills_copies_and_faults(tmp_path, server, seed):
    chance, keys = random.Random(seed), map(str, count())
    acknowledged, devices = set(), {}

    def start_device(folder):
        outbox = Outbox.in_folder(folder)
        outbox.add({(key := next(keys)): ONCE}, {})  # so that its workers inherit a sender
        acknowledged.add(key)
        devices[folder] = outbox, [Worker(outbox, server) for _ in range(3)]

    def all_at_once(workers, *orders):
        """Each does one of the orders."""
        for worker in workers:
            order, key = chance.choice(orders), next(keys)
            worker.tell(order, key if order == "add" else chance.random() < 0.5)
            acknowledged.update([key] if order == "add" else [])
        for worker in workers:
            worker.wait()

    start_device(tmp_path / "device")
    try:
        for step in range(60):
            folder = chance.choice([*devices])
            outbox, workers = devices[folder]
            match chance.choices(["work", "kill", "bad disk", "copy"], [6, 3, 2, 1])[0]:
                case "work":
                    all_at_once(workers, "add", "add", "add", "deliver")
                case "kill":  # in the middle of something
                    victim = workers.pop(0)
                    victim.tell(*chance.choice([("add", next(keys)), ("deliver", True)]))
                    time.sleep(chance.uniform(0, 0.003))
                    victim.kill()
                    workers.append(Worker(outbox, server))
                    all_at_once(workers, "add")
                case "bad disk":
                    failing_disk(folder).unlink(missing_ok=True)
                    failing_disk(folder).mkdir()
                    for _ in range(3):
                        all_at_once(workers, "add", "deliver")
                    failing_disk(folder).rmdir()
                    all_at_once(workers, "save")
                case "copy" if len(devices) < 3:
                    start_device(shutil.copytree(folder, tmp_path / f"copy-{step}"))
    finally:
        for _, workers in devices.values():
            for worker in workers:
                worker.kill()

    for folder in devices:
        deliver(survivor := Outbox.in_folder(folder), server)
        assert (survivor.senders(), survivor.problem) == ([], None)
    assert set(shown(server).values()) == {1}
    assert acknowledged <= shown(server).keys()


def test_a_failed_write_loses_nothing_and_is_reported_until_the_disk_heals(tmp_path, server):
    outbox = Outbox.in_folder(tmp_path)
    for _ in range(25):
        outbox.add({"a": ONCE}, {})
    failing_disk(tmp_path).mkdir()
    outbox.add({"a": ONCE}, {})
    outbox.save()
    assert "feedback cannot be saved" in outbox.problem
    failing_disk(tmp_path).rmdir()
    outbox.save()
    assert outbox.problem is None
    deliver(Outbox.in_folder(tmp_path), server)
    assert shown(server) == {"a": 26}


def test_counts_are_sent_with_no_disk_at_all(tmp_path, server):
    (tmp_path / "cache").touch()
    outbox = Outbox.in_folder(tmp_path / "cache/feedback")
    for _ in range(2):
        outbox.add({"a": ONCE}, {})
        deliver(outbox, server)
    assert shown(server) == {"a": 2}


def test_doubtful_ids_leave_room_and_a_full_outbox_says_so(tmp_path, server, monkeypatch):
    monkeypatch.setattr(outbox_module, "MAX_BYTES", 60_000)
    outbox, taken = Outbox.in_folder(tmp_path), 0
    for report in range(100):
        outbox.add({}, {f"{report:08x}{n:08x}": ONCE for n in range(100)})
    with pytest.raises(UnavailableError, match="no room"):
        for taken in range(1000):  # noqa: B007
            outbox.add({"!" * 200: ONCE}, {})
    deliver(outbox, server)
    assert shown(server)["!" * 200] == taken > 50
    outbox.add({"a": ONCE}, {})


def test_damage_costs_only_what_is_damaged(tmp_path, server):
    outbox = Outbox.in_folder(tmp_path)
    for _ in range(3):
        outbox.add({"a": ONCE}, {})
    with closing(sqlite3.connect(tmp_path / "reports.sqlite")) as db, db:
        db.execute("UPDATE reports SET counts = '{' WHERE number = 1")
        db.execute("""UPDATE reports SET counts = '{"a":[1,0,0],"b":[-1]}' WHERE number = 2""")
    deliver(outbox, server)
    assert shown(server) == {"a": 2}

    (tmp_path / "reports.sqlite").write_text("not a database" * 100)
    outbox.add({"a": ONCE}, {})
    outbox.save()
    deliver(Outbox.in_folder(tmp_path), server)
    assert shown(server) == {"a": 3}


def test_what_version_0_3_left_is_counted_once_also_from_copies(tmp_path, server):
    (folder := tmp_path / "feedback").mkdir()
    sealed = {"edge": "an-old-sender", "batch": 4, "counts": {"a": [1, 0, 0]}}
    large = {"b": [MAX_BATCH_COUNT + 1, 0, 0], "bad": [-1, 0, 0]}
    (folder / "0.json").write_text(json.dumps({"batches": [sealed], "counts": large}))
    for name in ("1", "2", "3"):
        (folder / f"{name}.json").write_text('{"batches": [], "counts": {"c": [1, 0, 0]}}')
    (folder / "4.json").write_text("{")
    copy = shutil.copytree(folder, tmp_path / "copy")
    deliver(Outbox.in_folder(folder), server)
    assert not list(folder.glob("*.json"))
    deliver(Outbox.in_folder(copy), server)
    assert shown(server) == {"a": 1, "b": MAX_BATCH_COUNT + 1, "c": 3}


def test_a_reader_of_the_file_holds_up_no_report_and_none_is_lost(tmp_path, server):
    def report_often():
        for _ in range(200):
            outbox.add({"a": ONCE}, {})

    outbox = Outbox.in_folder(tmp_path)
    outbox.add({"a": ONCE}, {})
    with closing(sqlite3.connect(tmp_path / "reports.sqlite")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM reports").fetchall()
        reporting = threading.Thread(target=report_often, daemon=True)
        reporting.start()
        reporting.join(20)
        assert not reporting.is_alive()
        assert "locked" in outbox.problem
    outbox.save()
    outbox.add({"a": ONCE}, {})
    assert outbox.problem is None
    deliver(Outbox.in_folder(tmp_path), server)
    assert shown(server) == {"a": 202}
