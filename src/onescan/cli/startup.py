"""Settings of the whole process that shorten a run, and that a library must not impose."""

import atexit
import ctypes
import gc
import os
import sys

_M_ARENA_MAX = -8


def tune_process() -> None:
    # Arrow's own allocator holds on to far more than is in use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc gives each thread a heap of its own, and one cannot reuse what another has freed.
        mallopt(_M_ARENA_MAX, 2)
    # The libraries make many objects that last, and examining them takes a fifth of a short run.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)
