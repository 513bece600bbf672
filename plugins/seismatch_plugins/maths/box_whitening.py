"""Whitening of noise whose correlation is a product along the axes of a box, on any mask in that box.

With P the correlation between the mask's points, W = q(P), where the Chebyshev polynomial q(x) is near 1 / √x
above a floor. W is symmetric, so each whitened value stays centred on its point. Each degree of q costs one
matrix product along each correlated axis.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray

from seismatch_plugins.maths.tiles import serial_blas

Array = NDArray[Any]

DEGREE = 1.5  # Times the root of the condition number. It puts q within 3 % of its aim.
INVERSE_DEGREE = 8  # Times that of q. The inverse is then exact to rounding in single precision.


class BoxWhitening:
    def __init__(self, mask: Array, along: Sequence[Array | None], floor: float, nugget: float = 0.0) -> None:
        """`along` holds each axis's correlation matrix, or None where there is no correlation.

        `nugget` is the share of the variance that is independent along the last two axes. No pattern is taken
        to have less variance than `floor`.
        """
        self._mask, self._along, self._nugget = mask, along, nugget
        k, j, i = (1.0 if each is None else np.linalg.eigvalsh(each)[-1] for each in along)
        top = max(k * (nugget + (1 - nugget) * j * i), floor)
        degree = int(DEGREE * np.sqrt(top / floor)) + 3
        self._q = Chebyshev.interpolate(lambda x: (x**2 + floor**2) ** -0.25, degree, (0, top))

    def apply(self, values: Array) -> Array:
        return self._polynomial(self._q, values)

    def restore(self, whitened: Array) -> Array:
        return self._polynomial(self._inverse, whitened)

    @cached_property
    def _inverse(self) -> Chebyshev:
        degree = INVERSE_DEGREE * self._q.degree()
        return Chebyshev.interpolate(lambda x: 1 / self._q(x), degree, self._q.domain)

    def _polynomial(self, q: Chebyshev, values: Array) -> Array:
        box, scale = np.zeros(self._mask.shape), self._mask * (2 / q.domain[1])
        box[self._mask] = values
        with serial_blas():
            before, term = box, scale * self._product(box) - box
            total = q.coef[0] * before + q.coef[1] * term
            for coefficient in q.coef[2:]:
                before, term = term, 2 * (scale * self._product(term) - term) - before
                total += coefficient * term
        return total[self._mask]

    def _product(self, box: Array) -> Array:
        k, j, i = self._along
        box = box if k is None else np.tensordot(k, box, 1)
        smooth = box if i is None else np.tensordot(box, i, 1)
        smooth = smooth if j is None else j @ smooth
        return smooth + self._nugget * (box - smooth) if self._nugget else smooth
