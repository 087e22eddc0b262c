"""Parsing a decimal number inside a kernel."""

import numpy as np
from numpy.typing import NDArray

from unlid.kernels import no_alloc_kernel

Bytes = NDArray[np.uint8]

_POWERS_OF_TEN = 10.0 ** np.arange(309)


@no_alloc_kernel
def parse_float(text: Bytes, offset: int) -> tuple[float, int]:
    """The number at `offset` and where it ends, or NaN if it is none. Whitespace must follow.

    The bytes are ASCII: 43 is "+", 45 "-", 46 ".", 48 to 57 the digits, and 101 "e".
    """
    sign = -1.0 if text[offset] == 45 else 1.0
    offset += (text[offset] == 45) | (text[offset] == 43)
    mantissa, power, digit_count, is_fraction = 0, 0, 0, False
    while True:
        digit = text[offset] - 48
        if (digit >= 0) & (digit <= 9):
            if mantissa < 10**17:
                mantissa = 10 * mantissa + digit
                power -= is_fraction
            else:
                power += not is_fraction
            digit_count += 1
        elif text[offset] == 46 and not is_fraction:
            is_fraction = True
        else:
            break
        offset += 1
    if text[offset] | 32 == 101:
        exponent_sign, exponent = -1 if text[offset + 1] == 45 else 1, 0
        offset += 1 + ((text[offset + 1] == 45) | (text[offset + 1] == 43))
        digit_count *= (text[offset] >= 48) & (text[offset] <= 57)
        while (text[offset] >= 48) & (text[offset] <= 57):
            exponent = min(10 * exponent + text[offset] - 48, 999)
            offset += 1
        power += exponent_sign * exponent
    if not digit_count or text[offset] > 32:
        return np.nan, offset
    scale = _POWERS_OF_TEN[min(abs(power), 308)]
    return sign * (mantissa / scale if power < 0 else mantissa * scale), offset
