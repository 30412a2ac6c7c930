"""An edge runs for months, so what a publish replaces must not wait for the cycle collector."""

import gc

from rejoinder.engine import Engine
from rejoinder.folder import ReleaseFolder


def test_a_replaced_release_is_freed_at_once(big_release):
    folder = ReleaseFolder(big_release)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        engine = Engine.load(folder.manifest(), folder.read)
        engine.models.question("Where is my parcel?")
        assert engine.finish(engine.plan([("user", "Where is my parcel?")], 0), [], top_k=3)
        del engine
        gc.collect()
        in_cycles = {type(each) for each in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not [kind for kind in in_cycles if kind.__module__.startswith("rejoinder")]
