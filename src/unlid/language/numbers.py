"""Reading a number in a kernel."""

import numpy as np
from numpy.typing import NDArray

from unlid.language.kernels import lean_kernel

Bytes = NDArray[np.uint8]

_TENS = 10.0 ** np.arange(309)


@lean_kernel
def number_at(text: Bytes, at: int) -> tuple[float, int]:
    """The number and its end; or NaN where what follows is no number. A space must come after."""
    sign = -1.0 if text[at] == 45 else 1.0
    at += (text[at] == 45) | (text[at] == 43)
    digits, power, seen, is_fraction = 0, 0, 0, False
    while True:
        digit = text[at] - 48
        if (digit >= 0) & (digit <= 9):
            if digits < 10**17:
                digits = 10 * digits + digit
                power -= is_fraction
            else:
                power += not is_fraction
            seen += 1
        elif text[at] == 46 and not is_fraction:
            is_fraction = True
        else:
            break
        at += 1
    if text[at] | 32 == 101:
        direction, exponent = -1 if text[at + 1] == 45 else 1, 0
        at += 1 + ((text[at + 1] == 45) | (text[at + 1] == 43))
        seen *= (text[at] >= 48) & (text[at] <= 57)
        while (text[at] >= 48) & (text[at] <= 57):
            exponent = min(10 * exponent + text[at] - 48, 999)
            at += 1
        power += direction * exponent
    if not seen or text[at] > 32:
        return np.nan, at
    scale = _TENS[min(abs(power), 308)]
    return sign * (digits / scale if power < 0 else digits * scale), at
