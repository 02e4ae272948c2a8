"""A scene of targets/awaiting.py that stands still, for heap_fuzz.c. It takes the same arguments.

The search for greenlets visits every object that the collector tracks, which would be all that the
fuzzer ever did. So only the greenlets and a few others stay tracked.
"""
import ctypes
import gc
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "targets"))
import awaiting  # noqa: E402


def stand_still(*words, **expected):
    gc.disable()
    gc.unfreeze()
    greenlet = getattr(sys.modules.get("greenlet"), "greenlet", None)
    tracked = gc.get_objects() if greenlet else []  # kept, since CPython cannot free them now
    for each in tracked[20:]:
        if not issubclass(type(each), greenlet):
            ctypes.pythonapi.PyObject_GC_UnTrack(ctypes.c_void_p(id(each)))
    os.write(1, b"ready\n")
    os.read(0, 1)
    os._exit(0)


awaiting.finish = awaiting.print = stand_still
getattr(awaiting, f"scene_{sys.argv[1]}")(*sys.argv[2:])
