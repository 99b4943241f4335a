"""Random numbers for kernels: Blackman and Vigna's xoshiro256++, one stream per run.

A run's stream depends only on the seed and the run's number, so no result depends on how the
runs are shared among threads or machines. The state is a tuple, which stays in registers.
"""

import math
import numbers
import secrets

from numpy import int64, uint64

from markovkit.errors import InputError
from markovkit.inlining import helper
from markovkit.kernels import inlined

Stream = tuple[uint64, uint64, uint64, uint64]


def choose_seed(seed: int | None) -> int:
    """The user's seed, checked, or a fresh one to report with the result."""
    if seed is None:
        return secrets.randbits(32)
    if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
    return int(seed)


@helper
def _scramble(word: uint64) -> uint64:
    """One step of SplitMix64, a bijection on 64-bit words."""
    word += uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> uint64(27))) * uint64(0x94D049BB133111EB)
    return word ^ (word >> uint64(31))


@helper
def _rotate(word: uint64, places: int) -> uint64:
    return (word << uint64(places)) | (word >> uint64(64 - places))


@inlined
def open_stream(seed: int, run: int) -> Stream:
    first = _scramble(uint64(seed))
    second = _scramble(first ^ _scramble(uint64(run)))
    third = _scramble(second)
    return _scramble(first ^ third), second, third, _scramble(third)


@helper
def draw_bits(stream: Stream) -> tuple[Stream, uint64]:
    """The advanced stream and 64 random bits."""
    a, b, c, d = stream
    bits = _rotate(a + d, 23) + a
    c ^= a
    d ^= b
    return (a ^ d, b ^ c, c ^ (b << uint64(17)), _rotate(d, 45)), bits


@helper
def draw_unit(stream: Stream) -> tuple[Stream, float]:
    """The advanced stream and a uniform float in [0, 1)."""
    stream, bits = draw_bits(stream)
    return stream, int64(bits >> uint64(11)) * 2.0**-53


@helper
def draw_exponential(stream: Stream) -> tuple[Stream, float]:
    """The advanced stream and an exponential number with mean 1, which is never 0."""
    stream, bits = draw_bits(stream)
    return stream, -math.log((int64(bits >> uint64(12)) + 0.5) * 2.0**-52)


@inlined
def draw_gamma(stream: Stream, count: int) -> tuple[Stream, float]:
    """The advanced stream and the sum of `count` ≥ 1 exponentials, by Marsaglia and Tsang."""
    shifted = count - 1 / 3
    while True:
        stream, radius = draw_exponential(stream)
        stream, angle = draw_unit(stream)
        normal = math.sqrt(2 * radius) * math.cos(2 * math.pi * angle)
        cube = (1 + normal / math.sqrt(9 * shifted)) ** 3
        stream, margin = draw_exponential(stream)
        if cube > 0 and -margin < normal**2 / 2 + shifted * (1 - cube + math.log(cube)):
            return stream, shifted * cube
