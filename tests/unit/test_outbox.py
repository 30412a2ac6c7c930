"""Whatever is lost, restarted or shared, each count reaches the server once."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.release.usage import Usage
from rejoinder.sync.outbox import Outbox
from rejoinder.sync_api import MAX_BATCH_COUNT


class Server:
    def __init__(self):
        self.shown, self._last = Counter(), {}

    def take(self, batch):
        if batch.batch > self._last.get(batch.edge, -1):
            self._last[batch.edge] = batch.batch
            self.shown.update({key: usage.shown for key, usage in batch.counts.items()})

    def drain(self, outbox):
        while batch := outbox.next_batch():
            self.take(batch)
            outbox.acknowledge(batch)


def started(folder):
    outbox = Outbox(folder)
    outbox.resume()
    return outbox


events = st.sampled_from(["a", "b", "delivered", "request lost", "answer lost", "restart"])


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 1), events, st.sampled_from([1, MAX_BATCH_COUNT + 1]))))
def test_each_count_arrives_once(tmp_path_factory, history):
    folder, server, reported = tmp_path_factory.mktemp("outbox"), Server(), Counter()
    processes = [started(folder), started(folder)]
    for number, event, times in history:
        outbox = processes[number]
        if event == "restart":
            outbox.close()
            processes[number] = started(folder)
        elif event in "ab":
            outbox.add({event: Usage(shown=times)})
            reported[event] += times
        elif (batch := outbox.next_batch()) and event != "request lost":
            server.take(batch)
            if event == "delivered":
                outbox.acknowledge(batch)
    for outbox in processes:
        outbox.close()
    for _ in processes:
        server.drain(outbox := started(folder))
        outbox.close()
    assert server.shown == reported
    assert not list(folder.glob("*.json"))


def test_counts_are_sent_without_a_disk_and_saved_once_it_heals(tmp_path):
    (blocker := tmp_path / "cache").touch()
    outbox, server = started(blocker / "feedback"), Server()
    outbox.add({"a": Usage(shown=1)})
    server.drain(outbox)
    outbox.add({"b": Usage(shown=1)})
    outbox.next_batch()
    blocker.unlink()
    outbox.next_batch()
    outbox.close()
    server.drain(started(blocker / "feedback"))
    assert server.shown == {"a": 1, "b": 1}
