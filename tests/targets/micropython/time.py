"""Extends the built-in module with the clock that the shared targets read."""
from utime import *  # noqa: F401, F403
from utime import time_ns as monotonic_ns  # noqa: F401
