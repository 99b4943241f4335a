"""Recognising the objects of libraries that load only on first use."""

import sys


def is_from(value: object, library: str, kind: str) -> bool:
    """isinstance. A library that is not loaded has made no object, and need not be loaded."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))
