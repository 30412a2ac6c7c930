"""A call's wait for a cluster whose download outlasts the deadline."""

import asyncio
import time

import numpy as np

from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster
from rejoinder.sync.cluster_cache import ClusterCache
from rejoinder.sync.disk_cache import DiskCache
from rejoinder.sync.disk_folder import DiskFolder
from rejoinder.sync.ram_cache import RamCache

DATA = Cluster(np.ones((1, 8), np.int8), b'"Hello"\n').to_blob()
BLOB = Blob.of(DATA)


class SlowUpstream:
    """Reports half of the blob at once, and delivers it a moment later."""

    def __init__(self):
        self.requests = 0

    async def blob(self, blob, progress):
        self.requests += 1
        progress.add(1)
        progress.add(blob.size // 2)
        await asyncio.sleep(0.3)
        return DATA


def calls_with(extensions, folder):
    """How many clusters each call gets, when its deadline is a moment away."""

    async def run():
        upstream = SlowUpstream()
        cache = ClusterCache(upstream, RamCache(1e6), DiskCache(DiskFolder(folder), 1e6))
        counts = []
        for extension in extensions:
            gathered = await cache.gather([BLOB], time.monotonic() + 0.01, extension)
            counts.append(len(gathered.clusters))
        await cache.close()
        assert upstream.requests == 1
        return counts

    return asyncio.run(run())


def test_a_call_waits_on_for_a_cluster_that_is_arriving(tmp_path):
    assert calls_with([60], tmp_path) == [1]


def test_a_later_call_joins_the_download_that_an_earlier_one_gave_up_on(tmp_path):
    assert calls_with([0, 60], tmp_path) == [0, 1]
