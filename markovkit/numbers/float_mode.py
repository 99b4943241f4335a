"""The floating-point mode that every proof assumes: rounding to nearest, and gradual underflow.

Each thread has its own mode, and a compiled library can change it merely by being imported.
"""

import sys

from markovkit.errors import PrecisionError

_LEAST_NORMAL, _SPACING = sys.float_info.min, sys.float_info.epsilon


def require_standard_floats() -> None:
    if _LEAST_NORMAL / 4 * 4 != _LEAST_NORMAL:
        fault = "flushes the smallest floats to zero"
    elif 1 + _SPACING / 4 != 1 or 1 + _SPACING * 0.75 != 1 + _SPACING:
        fault = "does not round floats to the nearest"
    else:
        return
    raise PrecisionError(
        f"this thread {fault}, so no bound can be proved. Another library has changed the "
        "processor's mode, such as one built with -ffast-math; use markovkit without it"
    )
