"""Extends the built-in module with the clocks that the shared targets read."""
from utime import *  # noqa: F401, F403
from utime import clock as thread_time, time_ns as monotonic_ns  # noqa: F401
