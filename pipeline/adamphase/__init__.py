"""Exact phase boundaries of Adam, as resumable distributed sweeps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from adamphase.errors import AdamphaseError as AdamphaseError
from adamphase.errors import InputError as InputError
from adamphase.version import __version__ as __version__

if TYPE_CHECKING:
    from adamphase.audit.check import check as check
    from adamphase.audit.hooks.recorder import Recorder as Recorder
    from adamphase.audit.hooks.recorder import record as record
    from adamphase.audit.result import Check as Check
    from adamphase.audit.watching.result import Watched as Watched
    from adamphase.audit.watching.watcher import Watcher as Watcher
    from adamphase.audit.watching.watcher import watch as watch
    from adamphase.optimizers.rule import Rule as Rule
    from adamphase.parameters import Number as Number
    from adamphase.problems.assumptions import affine_bound as affine_bound
    from adamphase.problems.assumptions import local_smoothness as local_smoothness
    from adamphase.problems.distributions.finite import Finite as Finite
    from adamphase.problems.distributions.markov import Markov as Markov
    from adamphase.problems.finite_sum import FiniteSum as FiniteSum
    from adamphase.problems.law import Law as Law
    from adamphase.stationary.certified.certificate import Certificate as Certificate
    from adamphase.stationary.certified.certificate import certify as certify
    from adamphase.stationary.exact.boundary import boundary as boundary
    from adamphase.stationary.exact.crossings import Crossings as Crossings
    from adamphase.stationary.exact.drift import drift as drift
    from adamphase.stationary.exact.limit import kappa as kappa
    from adamphase.trajectories.locating.locate import locate as locate
    from adamphase.trajectories.locating.result import Located as Located
    from adamphase.trajectories.replay import Replay as Replay
    from adamphase.trajectories.replay import replay as replay
    from adamphase.vocabulary.forecast import TokenForecast as TokenForecast
    from adamphase.vocabulary.forecast import tokens as tokens
    from adamphase.vocabulary.rare_labels import settled_probability as settled_probability
    from adamphase.vocabulary.remedies import TokenRemedy as TokenRemedy
    from adamphase.workflow.load import load as load
    from adamphase.workflow.plan import Plan as Plan
    from adamphase.workflow.plan import plan as plan
    from adamphase.workflow.plot import plot as plot
    from adamphase.workflow.publish import make_report as make_report
    from adamphase.workflow.result import CellsFailedError as CellsFailedError
    from adamphase.workflow.result import RunResult as RunResult
    from adamphase.workflow.run import rerun as rerun
    from adamphase.workflow.run import run as run
    from adamphase.workflow.status import Status as Status
    from adamphase.workflow.status import Verification as Verification
    from adamphase.workflow.status import status as status
    from adamphase.workflow.status import verify as verify

# Public names load on first use, so that importing the package costs neither numba nor Ray.
_HOMES: dict[str, str] = {
    "Crossings": "stationary.exact.crossings",
    "boundary": "stationary.exact.boundary",
    "drift": "stationary.exact.drift",
    "kappa": "stationary.exact.limit",
    "Law": "problems.law",
    "Finite": "problems.distributions.finite",
    "Markov": "problems.distributions.markov",
    "Number": "parameters",
    "FiniteSum": "problems.finite_sum",
    "affine_bound": "problems.assumptions",
    "local_smoothness": "problems.assumptions",
    "Rule": "optimizers.rule",
    "locate": "trajectories.locating.locate",
    "Located": "trajectories.locating.result",
    "replay": "trajectories.replay",
    "certify": "stationary.certified.certificate",
    "check": "audit.check",
    "record": "audit.hooks.recorder",
    "watch": "audit.watching.watcher",
    "Watcher": "audit.watching.watcher",
    "Watched": "audit.watching.result",
    "settled_probability": "vocabulary.rare_labels",
    "tokens": "vocabulary.forecast",
    "TokenForecast": "vocabulary.forecast",
    "TokenRemedy": "vocabulary.remedies",
    "load": "workflow.load",
    "make_report": "workflow.publish",
    "plan": "workflow.plan",
    "plot": "workflow.plot",
    "rerun": "workflow.run",
    "run": "workflow.run",
    "status": "workflow.status",
    "verify": "workflow.status",
    "CellsFailedError": "workflow.result",
    "Certificate": "stationary.certified.certificate",
    "Check": "audit.result",
    "Recorder": "audit.hooks.recorder",
    "Replay": "trajectories.replay",
    "Plan": "workflow.plan",
    "RunResult": "workflow.result",
    "Status": "workflow.status",
    "Verification": "workflow.status",
}

__all__ = ["AdamphaseError", "InputError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'adamphase' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"adamphase.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
