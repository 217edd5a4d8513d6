"""The curve α(q1) of non-trivial 1RSB solutions, and its fold α_disc.

At fixed α the iteration slows down without bound at the fold, and never sees the unstable branch. So we hold
the *signal* -α ln(1 - q1) and let α adjust after each sweep: too much overlap lowers α, too little raises it.
What that settles on solves the equations at the α reached, within a few sweeps anywhere on the curve.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from replicalab.bicoloring.model import Model
from replicalab.bicoloring.population import MAX_ENTRIES, Population, PopulationSize
from replicalab.bicoloring.quadrature import Floats
from replicalab.bicoloring.rs_curve import Branch, rs_curve
from replicalab.checks import Seed, checked, real, whole
from replicalab.estimates import Estimate, batch_mean

Precision = Annotated[float, real(1e-4, 1e3)]

_STEP = 0.1  # in ln signal, between points of a scan
_WINDOW = 0.14  # half-width, in ln signal, of the fit that locates the fold
_DEPTH = 0.003  # a fold counts if α then rises by this fraction, beyond the noise
_SETTLE = 24  # sweeps discarded after a step
_MAX_UPDATES = 2e11  # of members, for one threshold: an hour or two


class NoTransition(ValueError):
    """The model has no discontinuous transition."""


@dataclass(frozen=True)
class Threshold(Estimate):
    """α_disc, the q1 with which the high-overlap solution appears, and the RS branch that it sits on.

    If `rs_jump`, it appears not by a fold but because the free RS solution ends there.
    """

    overlap: float
    branch: str
    rs_jump: bool = False


@dataclass(frozen=True)
class OverlapCurve:
    """Solutions by falling signal: stable where α falls too, and NaN beyond the ends of the RS branch."""

    alpha: Floats
    alpha_error: Floats
    overlap: Floats
    overlap_error: Floats


class _Walk:
    """A population on one RS branch, steered along the curve."""

    def __init__(self, model: Model, branch: str, size: int, rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        self.log_pulls, self.log_alphas, *self.rs_means = rs_curve(model).table(branch)
        # A site is frozen by Poisson(αk / (2^(k-1) - 1)) hyperedges. This many is well above any fold.
        freezing = math.log(model.k) + 2
        self.alpha = freezing * (2 ** (model.k - 1) - 1) / model.k
        self.top = math.log(self.alpha * freezing)
        self.log_pull = np.interp(math.log(self.alpha), self.log_alphas, self.log_pulls)
        self.resize(size)

    def _rs_mean(self) -> Floats:
        """One RS iteration of the mean field, confined to the branch."""
        lag = math.log(self.alpha) - np.interp(self.log_pull, self.log_pulls, self.log_alphas)
        self.log_pull = min(max(self.log_pull + lag, self.log_pulls[0]), self.log_pulls[-1])
        return np.array([np.interp(self.log_pull, self.log_pulls, mean) for mean in self.rs_means])

    def resize(self, wanted: float) -> None:
        size, seed = int(min(wanted, 10**7, MAX_ENTRIES // self.model.states)), int(self.rng.integers(2**63))
        self.population = Population(self.model, size, self.alpha, self._rs_mean(), "HO", seed)

    def hold(self, log_signal: float, sweeps: int, settle: int = _SETTLE) -> Floats:
        """Rows α and q1, over the `sweeps` that follow the first `settle`."""
        history = []
        for _ in range(settle + sweeps):
            overlap = self.population.sweep(self.alpha, self._rs_mean())
            history.append((self.alpha, overlap))
            wanted = math.exp(log_signal) / -math.log1p(-min(overlap, 0.9999))
            # A full step would overshoot where the RS solution responds strongly to α.
            self.alpha *= (wanted / self.alpha) ** 0.6
        return np.array(history[settle:]).T

    def scan(
        self, sweeps: int, step: float, least_overlap: float
    ) -> Iterator[tuple[float, Estimate, Estimate]]:
        """ln signal, α and q1, from the top of the curve down."""
        log_signal, overlap = self.top, Estimate(1, 0)
        while overlap.value > least_overlap:
            alpha, overlap = (batch_mean(row, 8) for row in self.hold(log_signal, sweeps))
            yield log_signal, alpha, overlap
            log_signal -= step if overlap.value > 0.2 else 2 * step


@checked
def overlap_curve(
    model: Model,
    population: PopulationSize = 20_000,
    sweeps: Annotated[int, whole(32, 10**6)] = 64,
    seed: Seed = 0,
    branch: Branch = "free",
    step: Annotated[float, real(0.001, 0.5)] = _STEP,
) -> OverlapCurve:
    """The non-trivial 1RSB solutions over one RS `branch`, stable or not, down to q1 = 0.02.

    Each point is a mean over `sweeps`, and they lie `step` apart in ln(-α ln(1 - q1)). Where
    that signal doesn't fall steadily along the curve, a stretch of it is skipped.
    """
    scan = _Walk(model, branch, population, np.random.default_rng(seed)).scan(sweeps, step, 0.02)
    points = np.array([(alpha.value, alpha.error, q.value, q.error) for _, alpha, q in scan])
    low, high = rs_curve(model).span(branch)
    points[(points[:, 0] < low) | (points[:, 0] > high)] = np.nan
    return OverlapCurve(*points.T)


def _bracket_fold(walk: _Walk, floor: float) -> tuple[float, Estimate] | None:
    """ln signal and α at the lowest point, once α is plainly rising again or has fallen below `floor`."""
    centre, lowest = math.nan, Estimate(math.inf, 0)
    for log_signal, alpha, _ in walk.scan(64, _STEP, 0.1):
        if alpha.value < lowest.value:
            centre, lowest = log_signal, alpha
        rise = alpha.value - (1 + _DEPTH) * lowest.value
        if rise > 4 * math.hypot(alpha.error, lowest.error) or alpha.value < floor - 5 * alpha.error:
            return centre, lowest
    return None


def _locate_fold(walk: _Walk, centre: float, precision: float) -> tuple[float, float]:
    """ln signal at the minimum of a local cubic fit, and by how much α there may miss its minimum."""
    offsets, fine, window, sweeps = np.linspace(1, -1, 5), np.linspace(-1, 1, 2001), _WINDOW, 128
    while sweeps < 10_000:
        walk.hold(centre + window, 2 * _SETTLE)  # always come down from the stable side
        alphas = [batch_mean(walk.hold(centre + window * offset, sweeps)[0], 8) for offset in offsets]
        values, variance = [alpha.value for alpha in alphas], np.median([alpha.error**2 for alpha in alphas])
        cubic, covariance = np.polyfit(offsets, values, 3, cov="unscaled")
        best = fine[np.polyval(cubic, fine).argmin()]
        slope_gradient = np.array([3 * best**2, 2 * best, 1, 0])
        curvature = np.polyval(np.polyder(cubic, 2), best)
        excess = variance * slope_gradient @ covariance @ slope_gradient / (2 * curvature)
        excess = min(abs(excess), math.sqrt(variance))  # on a flat bottom, any point will do
        lopsided = abs(cubic[0]) - 2 * math.sqrt(variance * covariance[0, 0]) > abs(cubic[1]) / 2
        if lopsided and window > 0.4 * _WINDOW:
            # Near the RS end point the curve turns up like a wall, which no cubic follows, and over which
            # noise can carry a small population. Back away from it.
            walk.resize(2 * walk.population.size)
            centre, window = centre - 0.4 * window * np.sign(cubic[0]), 0.7 * window
        elif (abs(best) < 0.5 or sweeps > 1000) and excess < precision / (8 if sweeps < 500 else 2.5):
            return centre + window * best, float(excess)
        else:
            centre, sweeps = centre + window * best / 2, 2 * sweeps
    raise RuntimeError(f"the fold of {walk.model} near alpha = {walk.alpha:.4g} is too shallow to locate")


def _fold(
    model: Model, branch: str, floor: float, precision: float, rng: np.random.Generator
) -> Threshold | None:
    """The first minimum of α(q1). It is only rough if it lies plainly below `floor` or beyond the branch."""
    walk = _Walk(model, branch, 10_000 * min(2 ** max(model.k - 5, 0), 8), rng)
    if (lowest := _bracket_fold(walk, floor)) is None:
        return None
    centre, rough = lowest
    if not floor - 5 * rough.error < rough.value < 1.01 * rs_curve(model).span(branch)[1]:
        return Threshold(rough.value, rough.error, -math.expm1(-math.exp(centre) / rough.value), branch)
    variance = rough.error**2 * 64 * walk.population.size  # of α, times the number of member updates
    if variance / precision**2 > _MAX_UPDATES:
        reachable = math.sqrt(variance / _MAX_UPDATES)
        raise ValueError(f"precision must be at least about {reachable:.1g} for {model}; got {precision:g}")
    # A population of N lowers α by about variance / (α N).
    walk.resize(max(16 * variance / (rough.value * precision), walk.population.size))
    centre, excess = _locate_fold(walk, centre, precision)
    walk.hold(centre + _WINDOW, 2 * _SETTLE)
    history = walk.hold(centre, 1024, settle=2 * _SETTLE)  # enough for 32 independent batches
    # The miss is `excess` times a χ² variable, whose root mean square is √3.
    while (error := math.hypot(batch_mean(history[0], 32).error, math.sqrt(3) * excess)) > precision:
        if history.shape[1] > 20_000 + 50 * variance / (precision**2 * walk.population.size):
            raise RuntimeError(f"the fold of {model} near alpha = {rough.value:.4g} does not settle")
        more = history.shape[1] * min(1.2 * (error / precision) ** 2 - 1, 3)
        history = np.hstack([history, walk.hold(centre, int(more), settle=0)])
    return Threshold(float(history[0].mean()), error, float(history[1].mean()), branch)


@checked
def discontinuous_threshold(
    model: Model, precision: Precision = 0.003, seed: Seed = 0, branch: Branch = "free"
) -> Threshold:
    """α_disc: where the solution reached from HO appears with a jump, to a standard error of `precision`.

    It is the minimum of `overlap_curve` over the RS solution from the start `branch`. If the free solution
    ends first, the search goes on over the locked one. Raises NoTransition if q1 grows continuously.
    """
    curve, rng = rs_curve(model), np.random.default_rng(seed)
    begins, ends = curve.span(branch)
    fold = _fold(model, branch, begins, precision, rng)
    if fold is not None and begins < fold.value < ends:
        return fold
    if math.isfinite(ends) and (fold := _fold(model, "locked", ends, precision, rng)) is not None:
        if fold.value > ends:
            return fold
        rs = curve.solve(curve.pull(ends, "locked"))[1]
        rs_mean = rs.messages @ rs.weights
        members = Population(model, 20_000, ends, rs_mean, "HO", int(rng.integers(2**63)))
        overlap = np.mean([members.sweep(ends, rs_mean) for _ in range(200)][100:])
        return Threshold(ends, 1e-6 * ends, float(overlap), "locked", rs_jump=True)
    raise NoTransition(
        f"{model} has no discontinuous transition over the {branch} RS solution: "
        "q1 grows continuously with alpha (a fold less than about 1% deep would be missed)"
    )
