"""Everything that a check finds out about the coordinates of one track."""

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.audit.bias import Tally
from adamphase.audit.histogram import binned_law, ordinary_square, root_mean_square, spike_shape
from adamphase.audit.intervals import interval
from adamphase.audit.log import Log, Track
from adamphase.audit.passes import Survey, earlier_chunks, replay_steps, survey
from adamphase.audit.settings import Settings
from adamphase.audit.thinning import without_order
from adamphase.audit.verdicts import WRONG_DRIFTS, Evidence, ratio
from adamphase.jit import interpreter
from adamphase.optimizers.stationary_form import StationaryForm
from adamphase.stationary.exact.drift import law_drift

_SWAMPED_SHARE = 0.1


def find(log: Log, track: Track, settings: Settings, miss_rate: float) -> Columns:
    """Each interval may miss at `miss_rate`, and each coordinate may be called biased at it."""
    steps, width = len(track.steps), len(track.columns)
    if steps < settings.fewest_steps:
        return {
            "verdict": np.full(width, "undecided"),
            "steps": np.full(width, steps),
            "steps_needed": np.full(width, float(settings.fewest_steps)),
        }
    seen, run = survey(log, track), replay_steps(track, settings, add_bias=Tally.add)
    bias = run.bias.judge(miss_rate * width)
    high = np.where(_is_swamped(track, seen, settings), np.inf, bias["bias_high"])
    moves, rms = run.steps, root_mean_square(seen.histogram)
    rounding = _rounding_factor(track, settings, moves.size, rms)
    mean, replayed = interval(seen.gradients, miss_rate), interval(moves, miss_rate)
    evidence = Evidence.of(mean, replayed, ratio(moves.size, run.momentum_size, 0))
    verdicts = evidence.verdicts
    is_biased = (bias["verdict"] == "biased") & ~np.isin(verdicts, WRONG_DRIFTS)
    with interpreter.allowed(width <= 2):  # each coordinate would take it most of a second
        independent, error = np.array([_independent(bins, settings) for bins in seen.histogram]).T
    spike_ratio, spike_weight = spike_shape(seen.histogram)
    found: Columns = {
        "verdict": np.where(is_biased, "biased", verdicts),
        "steps": np.full(width, steps),
        "steps_needed": np.where(verdicts == "undecided", evidence.steps_needed(steps), np.nan),
        **mean.columns("mean"),
        **replayed.columns("drift"),
        "bias": bias["bias"],
        "bias_high": np.where(np.isnan(bias["bias"]), np.nan, high),
        "drift_independent": independent,
        "drift_independent_error": error,
        "efficiency": evidence.efficiency,
        "drift_gap": ratio(evidence.gap, seen.gradients.size, np.nan),
        "step_size": moves.size,
        "peak_step": moves.peak,
        "eps_share": settings.scaled_eps * evidence.gain,
        "rounding_factor": rounding,
        "rms_gradient": rms,
        "peak_gradient": seen.gradients.peak,
        "momentum_size": run.momentum_size,
        "spike_ratio": spike_ratio,
        "spike_weight": spike_weight,
    }
    return without_order(found) if track.is_thinned else found


def _is_swamped(track: Track, seen: Survey, settings: Settings) -> Bools:
    """Whether one huge value can make up most of v for a good share of the steps.

    The denominator is then deaf to the other gradients, and shows no bias whatever they are.
    """
    decay = 1.0 if settings.preset.rule().settles == "maximum" else settings.beta2
    earlier = np.zeros(len(track.columns))
    for chunk in earlier_chunks(track):
        fading = decay ** np.arange(len(chunk))[::-1, None]
        earlier = np.maximum(earlier * decay ** len(chunk), (fading * chunk**2).max(axis=0))
    echo = (1 - settings.beta2) * np.maximum(earlier, seen.gradients.peak**2)
    left = decay ** (_SWAMPED_SHARE * len(track.steps))
    return np.asarray(left * echo > ordinary_square(seen.histogram))


def _rounding_factor(track: Track, settings: Settings, size: Floats, rms: Floats) -> Floats:
    """The mean step size over what it is with float64 state."""
    if settings.can_distort(rms):
        return ratio(size, replay_steps(track, settings.changed("dtype", "float64")).steps.size, 1)
    return np.ones_like(size)


def _independent(bins: Floats, settings: Settings) -> tuple[float, float]:
    """The drift if these gradients were drawn independently, and its change with wider bins."""
    form = settings.preset.stationary
    if settings.is_narrow or not isinstance(form, StationaryForm) or form.eps != "outside":
        return np.nan, np.nan
    laws, drift, error = (binned_law(bins), binned_law(bins, merged=2)), 0.0, 0.0
    for weight, decay in form.momenta(dict(settings.hyperparameters)):
        (fine, rounding), (coarse, _) = (
            law_drift(law, decay, settings.beta2, settings.scaled_eps) for law in laws
        )
        drift, error = drift + weight * fine, error + weight * (abs(fine - coarse) + rounding)
    return drift, error
