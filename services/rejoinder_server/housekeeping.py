"""What a server does in the background. Neither job waits for the other."""

import asyncio
import logging

from rejoinder.errors import RejoinderError, ServiceError
from rejoinder_server.metrics import ServerMetrics
from rejoinder_server.pointer import Damaged, UnknownPointer
from rejoinder_server.releases import Releases
from rejoinder_server.upkeep import Upkeep

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5
_COLLECTIONS_IN_A_GRACE_PERIOD = 4
_LONGEST_PAUSE_SECONDS = 3600


async def prepare_store(releases: Releases) -> None:
    """Upgrades the store once it can be reached, and indexes its replies for the first edit.

    Damage does not go away by waiting, so it ends this job. The publish that repairs the store
    also upgrades it.
    """
    while True:
        try:
            await releases.remake_outdated_layers()
            if releases.watch.latest:
                await releases.replies()
            return
        except RejoinderError as error:
            if not _may_pass(error):
                log.error("could not prepare the store: %s", error)
                return
        await asyncio.sleep(_RETRY_SECONDS)


async def collect_regularly(upkeep: Upkeep, metrics: ServerMetrics, unused_seconds: float) -> None:
    """Deletes the blobs that have not been needed for that long, and checks the live ones."""
    pause = min(unused_seconds / _COLLECTIONS_IN_A_GRACE_PERIOD, _LONGEST_PAUSE_SECONDS)
    while True:
        await asyncio.sleep(pause)
        try:
            metrics.collected.inc(await upkeep.collect(unused_seconds))
            await upkeep.problem()
        except RejoinderError as error:
            log.warning("could not collect unused blobs: %s", error)


def _may_pass(error: RejoinderError) -> bool:
    """Whether the store is only out of reach, full or busy."""
    return isinstance(error, ServiceError) and not isinstance(error, Damaged | UnknownPointer)
