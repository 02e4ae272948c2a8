"""Loads outsider.so, which a test has built from outsider.c, the way that extensions are loaded."""
import contextlib
import importlib.util


def import_outsider(path="./outsider.so"):
    with contextlib.suppress(SystemError):
        importlib.util.module_from_spec(importlib.util.spec_from_file_location("outsider", path))
    return path
