"""The Kesten-Stigum line: where the RS solution turns unstable towards 1RSB."""

import functools
import itertools

from scipy.optimize import brentq, minimize_scalar

from replicalab.bicoloring.model import Model
from replicalab.bicoloring.rs_curve import SATURATED, RSCurve, rs_curve
from replicalab.estimates import Estimate


def _crossings(curve: RSCurve, first_only: bool) -> list[float]:
    if curve.uncoupled:
        return [1 / curve.solve(0.0)[1].stability(1.0)]  # λ is proportional to α

    @functools.cache
    def excess(pull: float) -> float:
        alpha, law = curve.solve(pull)
        return law.stability(alpha) - 1

    pulls = [0.0]
    for pull in curve.grid():
        pulls.append(pull)
        if excess(pull) > 0 and (first_only or pull > SATURATED):
            break
    # Near the tip of a lobe, λ crosses 1 twice between two points of the grid.
    for a, b, c in list(zip(pulls, pulls[1:], pulls[2:], strict=False)):
        if abs(excess(b)) < min(abs(excess(a)), abs(excess(c))) and excess(a) * excess(c) > 0:
            nearest = minimize_scalar(
                lambda pull, side: side * excess(pull), bounds=(a, c), args=(excess(a),)
            )
            pulls.append(nearest.x)
    brackets = [(a, b) for a, b in itertools.pairwise(sorted(pulls)) if excess(a) * excess(b) < 0]
    roots = [brentq(excess, a, b, xtol=1e-14, rtol=1e-9) for a, b in brackets]

    if first_only:
        way_there = [*sorted(pull for pull in pulls if pull < roots[0] / 1.001), roots[0], roots[0] * 1.001]
        if all(curve.alpha(a) < curve.alpha(b) for a, b in itertools.pairwise(way_there)):
            return [curve.alpha(roots[0])]
        return _crossings(curve, first_only=False)
    if curve.spinodals is not None:
        # At the end of the free branch the solution jumps, over any roots in between.
        end = curve.spinodals[0]
        landing = curve.pull(curve.alpha(end), "locked")
        roots = [root for root in roots if not end < root < landing] + [end] * (
            excess(end) * excess(landing) < 0
        )
    return [curve.alpha(root) for root in sorted(roots)]


def kesten_stigum(model: Model) -> Estimate:
    """α_KS: the smallest α at which the stability λ of the free RS solution reaches 1.

    There is no sampling noise. The error is the change when the quadrature loses a node on each axis.
    """
    curve = rs_curve(model)
    value, rough = (_crossings(each, first_only=True)[0] for each in (curve, RSCurve(model, curve.order - 1)))
    return Estimate(value, max(abs(value - rough), 1e-8 * value))


def kesten_stigum_crossings(model: Model) -> list[float]:
    """Every α at which λ crosses 1 along the solution from the free start: three inside a re-entrant lobe."""
    return _crossings(rs_curve(model), first_only=False)
