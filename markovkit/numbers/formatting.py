"""Python's format specifications for floats, applied to exact numbers of any size."""

import locale
import re
from decimal import Decimal
from fractions import Fraction

from flint import fmpq

from markovkit.numbers.rationals import decimal_power, ten_to, to_flint

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ])?(?P<z>z)?(?P<point>#)?(?P<zeros>0)?"
    r"(?P<width>[0-9]+)?(?P<groups>[,_])?(?:\.(?P<precision>[0-9]+))?(?P<kind>[eEfFgGn%])?",
    re.DOTALL,
)


def format_exact(value: Fraction, spec: str) -> str:
    """What `format(float(value), spec)` would give if floats had unlimited digits and range.

    A specification with no type is read as `g`.

    >>> format_exact(Fraction(1, 3), ".20f"), format_exact(Fraction(10**400), ".1e")
    ('0.33333333333333333333', '1.0e+400')
    """
    if not (asked := _SPEC.fullmatch(spec)):
        raise ValueError(f"Invalid format specifier {spec!r} for a number")
    kind, precision = asked["kind"] or "g", int(asked["precision"] or 6)
    digits, suffix = _digits(abs(value), kind.lower(), precision, bool(asked["point"]))
    if asked["point"] and "." not in digits:
        suffix = "." + suffix
    if kind.isupper():
        suffix = suffix.upper()
    sign = (asked["sign"] or "").replace("-", "")
    if value < 0 and (digits.strip("0.") or not asked["z"]):
        sign = "-"

    fill = asked["fill"] or asked["zeros"] or " "
    align = asked["align"] or ("=" if asked["zeros"] else ">")
    width = int(asked["width"] or 0)
    if kind == "n":
        digits = locale.localize(digits, grouping=True)
    elif asked["groups"]:  # leading zeros are grouped too
        padded = width - len(sign + suffix) if fill + align == "0=" else 1
        digits = format(Decimal(digits), f"0{max(padded, 1)},f").replace(",", asked["groups"])
    if align == "=":
        return sign + (digits + suffix).rjust(width - len(sign), fill)
    return format(sign + digits + suffix, f"{fill}{align}{width or ''}")


def _digits(size: Fraction, kind: str, precision: int, keep_zeros: bool) -> tuple[str, str]:
    """The digits of a number ≥ 0 with their point, and the exponent or % that follows them."""
    if kind == "f":
        return _fixed(to_flint(size), precision), ""
    if kind == "%":
        return _fixed(to_flint(size) * 100, precision), "%"
    places = precision if kind == "e" else max(precision - 1, 0)
    power = decimal_power(size) if size else 0
    if _fixed(to_flint(size) * ten_to(-power), places).startswith("10"):
        power += 1
    if kind != "e" and -4 <= power <= places:
        digits, suffix = _fixed(to_flint(size), places - power), ""
    else:
        digits, suffix = _fixed(to_flint(size) * ten_to(-power), places), f"e{power:+03d}"
    if kind != "e" and "." in digits and not keep_zeros:
        digits = digits.rstrip("0").rstrip(".")
    return digits, suffix


def _fixed(size: fmpq, places: int) -> str:
    """So many decimal places, with a tie rounded to even."""
    figures = str(round(size * ten_to(places))).zfill(places + 1)
    return f"{figures[:-places]}.{figures[-places:]}" if places else figures
