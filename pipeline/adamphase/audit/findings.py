"""Everything that a check finds out about the coordinates of one track."""

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.audit.histogram import binned_law, root_mean_square, spike_shape
from adamphase.audit.intervals import interval
from adamphase.audit.log import Log, Track
from adamphase.audit.passes import replay_steps, survey
from adamphase.audit.settings import Settings
from adamphase.audit.thinning import without_order
from adamphase.audit.verdicts import Evidence, ratio
from adamphase.optimizers.presets import preset
from adamphase.optimizers.stationary_form import ADAMS_FORM
from adamphase.stationary.exact.drift import law_drift


def find(log: Log, track: Track, settings: Settings, miss_rate: float) -> Columns:
    steps, width = len(track.steps), len(track.columns)
    if steps < settings.fewest_steps:
        return {
            "verdict": np.full(width, "undecided"),
            "steps": np.full(width, steps),
            "steps_needed": np.full(width, float(settings.fewest_steps)),
        }
    seen, moves = survey(log, track, settings), replay_steps(track, settings)
    mean, replayed = interval(seen.gradients, miss_rate), interval(moves, miss_rate)
    evidence = Evidence.of(mean, replayed, ratio(moves.size, seen.momentum_size, 0))
    verdicts = evidence.verdicts
    independent, error = np.array([_independent(bins, settings) for bins in seen.histogram]).T
    spike_ratio, spike_weight = spike_shape(seen.histogram)
    found: Columns = {
        "verdict": verdicts,
        "steps": np.full(width, steps),
        "steps_needed": np.where(verdicts == "undecided", evidence.steps_needed(steps), np.nan),
        **mean.columns("mean"),
        **replayed.columns("drift"),
        "drift_independent": independent,
        "drift_independent_error": error,
        "efficiency": evidence.efficiency,
        "step_size": moves.size,
        "peak_step": moves.peak,
        "eps_share": settings.scaled_eps * evidence.gain,
        "rms_gradient": root_mean_square(seen.histogram),
        "peak_gradient": seen.gradients.peak,
        "momentum_size": seen.momentum_size,
        "spike_ratio": spike_ratio,
        "spike_weight": spike_weight,
    }
    return without_order(found) if track.is_thinned else found


def _independent(bins: Floats, settings: Settings) -> tuple[float, float]:
    """The drift if these gradients were drawn independently, and its change with wider bins."""
    if preset(settings.optimizer).stationary != ADAMS_FORM:
        return np.nan, np.nan
    hyperparameters = settings.beta1, settings.beta2, settings.scaled_eps
    fine, rounding = law_drift(binned_law(bins), *hyperparameters)
    coarse, _ = law_drift(binned_law(bins, merged=2), *hyperparameters)
    return fine, abs(fine - coarse) + rounding
