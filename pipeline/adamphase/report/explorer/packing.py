"""Values and arrays as the page's scripts read them."""

from base64 import b64encode
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from adamphase.parameters import Scalar

Json: TypeAlias = dict[str, Any]


def exact(value: Scalar) -> str:
    """Text that reads back as the same value."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else str(value)


def packed(values: NDArray[Any]) -> Json:
    """The name of a typed array, and its bytes. One value stands for a column that is constant."""
    bits = values.view(f"u{values.itemsize}")
    values = values[:1] if (bits == bits[0]).all() else values
    content = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return {"type": f"{values.dtype.name.title()}Array", "base64": b64encode(content).decode()}


def compact(codes: NDArray[Any], count: int) -> NDArray[Any]:
    """Codes from 0 to `count`, in as few bytes as hold them."""
    return codes.astype(np.min_scalar_type(count))
