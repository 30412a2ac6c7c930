"""An edge runs for months, so what a publish replaces must not wait for the cycle collector."""

import gc

from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Turn


def test_a_replaced_release_is_freed_at_once(big_release):
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        release = LocalRelease(big_release)
        release.index.question_encoder()("Where is my parcel?")
        assert release.respond(Request([Turn("user", "Where is my parcel?")], 3, 0)).suggestions
        del release
        gc.collect()
        in_cycles = {type(each) for each in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not [kind for kind in in_cycles if kind.__module__.startswith("rejoinder")]
