"""The exact stationary drift D = E[m / (sqrt(v) + eps)]."""

from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adamphase.arrays import Columns, Floats
from adamphase.problems.distributions import Finite
from adamphase.stationary.exact.atoms import Atoms
from adamphase.stationary.exact.evaluation import evaluate, load
from adamphase.stationary.exact.integral import drift_of_cells
from adamphase.stationary.exact.methods import Method
from adamphase.stationary.exact.model import Model, build_model
from adamphase.stationary.exact.transform import NEGLIGIBLE_VALUE, SMALLEST_EPS
from adamphase.stationary.exact.workspace import AT_BETA1, AT_BETA2, AT_EPS, CELL_AXES, workspace


class Drifts(NamedTuple):
    values: Floats
    errors: Floats
    """An estimate of the largest error."""
    directions: Floats
    """The sign of the mean gradient."""

    @property
    def verdicts(self) -> NDArray[np.int8]:
        """Positions in `VERDICTS`. Without a mean gradient to oppose, all are undecided."""
        signs = np.where(np.abs(self.values) > self.errors, np.sign(self.values), 0.0)
        return np.asarray(1 + self.directions * signs).astype(np.int8)


@overload
def drift(  # type: ignore[overload-overlap]
    *,
    optimizer: str = ...,
    eps_inside: bool | None = ...,
    law: object = ...,
    values: ArrayLike | None = ...,
    probabilities: ArrayLike | None = ...,
    **parameters: float | None,
) -> float: ...
@overload
def drift(
    *,
    optimizer: str = ...,
    eps_inside: bool | None = ...,
    law: object = ...,
    values: ArrayLike | None = ...,
    probabilities: ArrayLike | None = ...,
    **parameters: ArrayLike | None,
) -> Floats: ...
def drift(
    *,
    optimizer: str = "adam",
    eps_inside: bool | None = None,
    law: object = None,
    values: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    **parameters: ArrayLike | None,
) -> float | Floats:
    """Adam's mean step D in the long run, exactly. x moves by -lr D per step.

    Adam ascends where D opposes the mean gradient; on the spike family, where D < 0.

    Args:
        optimizer: A preset with a stationary form, such as "rmsprop", "nadam" or "adopt".
        eps_inside: Divide by sqrt(v + eps). Then lam acts as eps/lam^2, not as eps/lam.
        law: The law of the gradients: "spike" (the default), "lomax", "lognormal", "student",
            "module:attribute", a `Law`, a `Finite`, a `Markov`, a frozen scipy law or an array
            of samples.
        values, probabilities: A finite law, in place of `law`.
        **parameters: Numbers, or arrays that broadcast.

            - `beta1`, `beta2`, `eps` and any others of the optimizer, with its own defaults.
            - The law's own. The spike family has `C` = 1e4 and `delta` = 0.1. Its gradient is C
              with probability (1 + delta)/(C + 1), else -1, so the mean is delta.
            - `batch`, `burst`, `noise`, `clip` and `lam`. A gradient is the mean of `batch`
              draws, kept for `burst` steps on average, plus Gaussian `noise`, cut to a size of
              `clip`, times `lam`.

    Returns:
        A float, or an array if a parameter is one. Further values of eps and lam cost little.

    >>> round(drift(C=1e4), 12)
    -0.335688954323
    >>> drift(C=1e4, batch=[4, 100]).round(6).tolist()
    [-0.059188, 0.004903]
    """
    model = build_model(optimizer, eps_inside, law, values, probabilities)
    result: float | Floats = plain(exact_drifts(model, model.cells(parameters)).values)
    return result


def exact_drifts(model: Model, cells: Columns, tries_again: bool = True) -> Drifts:
    """For checked columns that broadcast. Where the error hides the sign, it tries harder."""
    results = _drifts(model, cells, False)
    if tries_again and (is_hidden := np.abs(results[..., 0]) <= results[..., 1]).any():
        shape = is_hidden.shape
        hidden = {name: np.broadcast_to(column, shape)[is_hidden] for name, column in cells.items()}
        results[is_hidden] = _drifts(model, hidden, True)
    return Drifts(results[..., 0].copy(), results[..., 1], results[..., 2])


def law_drift(law: Finite, beta1: float, beta2: float, eps: float) -> tuple[float, float]:
    """Adam's D and its error, with no checks. An eps too small for exact zeros is raised."""
    smallest, largest = abs(law.values[0]), abs(law.values[-1])
    if not largest:
        return 0.0, 0.0
    table = np.zeros((1, len(CELL_AXES)))
    least = SMALLEST_EPS * largest * (smallest < NEGLIGIBLE_VALUE * largest)
    table[0, [AT_BETA1, AT_BETA2, AT_EPS]] = beta1, beta2, max(eps, least)
    method, space = Method(Atoms(np.array([law.values, law.probabilities]))), workspace(False)
    value, error, _ = _kernel(method, space, load(space, method), table)[0].tolist()
    return value, error


def plain(array: NDArray[Any]) -> Any:
    """The array, or its one value as a Python scalar if it has no axes."""
    return array if array.ndim else array.item()


def _drifts(model: Model, cells: Columns, is_thorough: bool) -> Floats:
    momenta = model.momenta(cells)
    parts = [evaluate(model, cells, [term], _kernel, is_thorough) for term in momenta]
    if len(parts) > 1:
        weighted = (np.asarray(w)[..., None] * p for (w, _), p in zip(momenta, parts, strict=True))
        parts[0][..., :2] = np.asarray(sum(weighted))[..., :2]
    return parts[0]


def _kernel(method: Method, space: Any, law: Floats, table: Floats) -> Floats:
    results = np.empty((len(table), 3))
    drift_of_cells(space, law, table, results)
    results[:, 2] = method.direction
    return results
