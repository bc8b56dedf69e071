"""The long bracketed lists of a VRML file, which are nearly all of its bytes."""

import numpy as np
from numpy.typing import NDArray

from mien_sensors.jit import kernel

_SPACE, _HASH, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _CLOSE, _LOWER_E = b" #+,-.09]e"
_LINE_FEED, _RETURN = b"\n\r"
_LOWER_CASE_BIT = 32
_LONGEST_NUMBER = 40
_LARGEST_POWER = 99
_POWERS_OF_TEN = np.array([10.0**power for power in range(-_LARGEST_POWER, _LARGEST_POWER + 1)])


class NumberLists:
    """Reads a file's lists of numbers, quickly.

    Both readers take the position after `[`, and return the list and the position after `]`.
    """

    def __init__(self, text: bytes) -> None:
        self._bytes = np.frombuffer(text, np.uint8)
        self._text = text
        # The kernels test no bounds: they rely on stopping at a bracket that they are sure to meet.
        self._end = text.rfind(b"]")
        # One block for all lists, each number being two bytes at least. A block for each is so much that the
        # allocator hands it back after every mesh, and page faults then take a fifth of the time.
        self._unused = np.empty(len(text) // 2 + 1, np.int32)

    def floats(self, start: int) -> tuple[NDArray[np.float32], int]:
        values = self._unused.view(np.float32)
        count, stop = _read_floats(self._bytes, start, self._end, _POWERS_OF_TEN, values)
        self._unused = self._unused[count:]
        return values[:count], self._after_bracket(stop)

    def indices(self, start: int) -> tuple[NDArray[np.int32], int]:
        count, stop = _read_indices(self._bytes, start, self._end, self._unused)
        values, self._unused = self._unused[:count], self._unused[count:]
        return values, self._after_bracket(stop)

    def _after_bracket(self, stop: int) -> int:
        if stop > self._end:
            raise ValueError("it is cut short within a list")
        if self._text[stop] != _CLOSE:
            line = self._text.count(b"\n", 0, stop) + 1
            raise ValueError(f"line {line} has {self._text[stop : stop + 12]!r} where a number belongs")
        return stop + 1


@kernel
def _after_comment(text: NDArray[np.uint8], at: int, end: int) -> int:
    while at <= end and text[at] != _LINE_FEED and text[at] != _RETURN:
        at += 1
    return at


@kernel
def _read_floats(
    text: NDArray[np.uint8], start: int, end: int, powers: NDArray[np.float64], out: NDArray[np.float32]
) -> tuple[int, int]:
    """The count, and where reading stopped: at `]`, at a bad number, or past `end`."""
    count, at = 0, start
    while at <= end:
        byte = text[np.uint64(at)]
        while byte <= _SPACE or byte == _COMMA:
            at += 1
            byte = text[np.uint64(at)]
        if byte == _HASH:
            at = _after_comment(text, at, end)
            continue
        first, negative = at, byte == _MINUS
        at += 1 if negative or byte == _PLUS else 0
        digits, mantissa, power = -at, 0.0, 0
        while _ZERO <= text[np.uint64(at)] <= _NINE:
            mantissa = mantissa * 10 + (text[np.uint64(at)] - _ZERO)
            at += 1
        if text[np.uint64(at)] == _POINT:
            at += 1
            digits, power = digits - 1, at
            while _ZERO <= text[np.uint64(at)] <= _NINE:
                mantissa = mantissa * 10 + (text[np.uint64(at)] - _ZERO)
                at += 1
            power -= at
        digits += at
        if not 0 < digits <= _LONGEST_NUMBER:
            return count, first
        if text[np.uint64(at)] | _LOWER_CASE_BIT == _LOWER_E:
            sign = text[at + 1]
            at += 2 if sign in (_MINUS, _PLUS) else 1
            exponent, exponent_start = 0, at
            while _ZERO <= text[at] <= _NINE:
                exponent = min(exponent * 10 + (text[at] - _ZERO), 1000)
                at += 1
            if at == exponent_start:
                return count, first
            power += -exponent if sign == _MINUS else exponent
        byte = text[np.uint64(at)]
        if byte > _SPACE and byte != _COMMA and byte != _CLOSE and byte != _HASH:
            return count, first
        power = min(max(power, -_LARGEST_POWER), _LARGEST_POWER)
        value = mantissa * powers[np.uint64(power + _LARGEST_POWER)]
        out[np.uint64(count)] = -value if negative else value
        count += 1
    return count, at


@kernel
def _read_indices(text: NDArray[np.uint8], start: int, end: int, out: NDArray[np.int32]) -> tuple[int, int]:
    """As `_read_floats`, for whole numbers of up to nine digits."""
    count, at = 0, start
    while at <= end:
        byte = text[np.uint64(at)]
        while byte <= _SPACE or byte == _COMMA:
            at += 1
            byte = text[np.uint64(at)]
        if byte == _HASH:
            at = _after_comment(text, at, end)
            continue
        first, negative = at, byte == _MINUS
        at += 1 if negative or byte == _PLUS else 0
        first_digit, value = at, 0
        while _ZERO <= text[np.uint64(at)] <= _NINE:
            value = value * 10 + (text[np.uint64(at)] - _ZERO)
            at += 1
        byte = text[np.uint64(at)]
        if not 0 < at - first_digit <= 9 or (
            byte > _SPACE and byte != _COMMA and byte != _CLOSE and byte != _HASH
        ):
            return count, first
        out[np.uint64(count)] = -value if negative else value
        count += 1
    return count, at
