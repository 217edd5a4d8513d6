"""Infinitely many coupled copies, and the solver that they make.

As y → ∞ the coupling in eq. (2) of "Interacting Copies" becomes a mean field. Each copy is then the plain
model, with the factor exp(γ m σ) at a vertex whose own magnetisation is m. Notebook 18 derives it.
"""

import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from replicalab.bicoloring.bp.memory import check_memory, fast_bytes
from replicalab.bicoloring.bp.messages import Messages
from replicalab.bicoloring.bp.vertices import checked_pins
from replicalab.bicoloring.colouring import Colouring
from replicalab.bicoloring.hypergraph import Hypergraph
from replicalab.bicoloring.model import MIN_K, Model
from replicalab.bicoloring.verdict import check_graph, count_violated, judged
from replicalab.checks import Seed, checked, real
from replicalab.progress import progress_if_slow

Rate = Annotated[float, real(1e-7, 1)]
Spread = Annotated[float, real(0, 10)]

_FIRST_FIELD = 0.2  # the spread of the first log-weights: enough to leave the paramagnet at once
_JITTER = 1e-3  # the same for lasting ones, or a magnetisation that has decayed to 0 would stay there
# γ is this multiple of the overlap's shortfall, plus `_MEMORY` times the sum of all its shortfalls so far.
# A third of either lets the overlap run away, and four times gains nothing.
_GAIN, _MEMORY = 1.0, 0.05
_WEAKEST = -0.05  # the least γ. A slight repulsion can hold q back, but a strong one keeps BP from settling
_OVERRUN = 0.25  # of a ramp's length, for γ to grow and settle the last spins once the target has passed 1
_LEAST_OVERRUN = 4  # sweeps
_STILL = 0.02  # the largest change of a marginal in a sweep, below which no spin will turn any more
# With a handful of sweeps there is no time to steer. These left the least work for a local search, at k = 5.
_PULL_FIELD, _PULL_GAMMAS = 1.5, (0.3, 0.55)


class InfiniteCopies:
    """Belief propagation for infinitely many copies of `graph` at T = 0, from random messages.

    seed: decides those, and a field of about 0.001 at each vertex, which breaks ties.
    pinned: (n,) spins held fixed in all copies: -1, +1, or 0 where free.
    spread: the standard deviation of the logarithms of the first beliefs.

    A repeated hyperedge counts once. The messages are in single precision.
    """

    @checked
    def __init__(
        self,
        graph: Hypergraph,
        seed: Seed = 0,
        *,
        pinned: ArrayLike | None = None,
        spread: Spread = _FIRST_FIELD,
    ) -> None:
        check_graph(graph)
        model, rng = Model(max(graph.k, MIN_K), copies=1), np.random.default_rng(seed)
        check_memory(fast_bytes(model, graph.n, graph.m, np.float32))
        start = rng.lognormal(sigma=spread, size=(graph.n, 2))
        self._messages = Messages(model, graph.distinct(), start, np.float32)
        self._mean_field = np.zeros(graph.n, np.float32)  # log₂ of its factor at +1 over that at -1
        self._messages.pin(*checked_pins(pinned, graph.n, 1))
        self._messages.fields[: graph.n, 1] += rng.normal(scale=_JITTER, size=graph.n)
        self._read_beliefs()

    def _read_beliefs(self) -> None:
        minus, plus = self._messages.beliefs.swapaxes(0, 1)
        self.magnetisations: NDArray[np.float32] = (plus - minus).ravel()[: self._messages.n]

    @property
    def overlap(self) -> float:
        """That of two copies: the mean of the squared `magnetisations` (n,)."""
        return float(np.square(self.magnetisations).mean())

    def sweep(self, gamma: float) -> float:
        """Set the mean fields to γm, and update every hyperedge. Returns the largest change of a marginal."""
        mean_field = np.float32(2 * gamma / math.log(2)) * self.magnetisations
        self._messages.fields[: self._messages.n, 1] += mean_field - self._mean_field
        self._mean_field = mean_field
        change = self._messages.sweep()
        self._read_beliefs()
        return change


@dataclass(frozen=True, eq=False)
class Reinforced(Colouring):
    """A `Colouring`, and the way to it: `gammas` and `overlaps` (sweeps,) are γ and q in each sweep."""

    gammas: NDArray[np.float64] = field(repr=False)
    overlaps: NDArray[np.float64] = field(repr=False)


@checked
def reinforce(graph: Hypergraph, seed: Seed = 0, *, rate: Rate = 0.001) -> Reinforced:
    """Draw infinitely many copies together, until the signs of their magnetisations are a solution.

    The overlap q between the copies is raised steadily from 0 to 1, and γ is steered to that end. A steady
    rise of γ itself would let q jump.

    graph: the instance.
    seed: decides the first messages.
    rate: the rise of q in a sweep, so that a run takes about 1/rate sweeps. Slower reaches denser graphs.
    """
    with progress_if_slow("reinforcement") as bar:
        return ramp(graph, seed, rate, bar)


def ramp(graph: Hypergraph, seed: int, rate: float, bar: tqdm) -> Reinforced:
    """`reinforce`, under the caller's progress bar."""
    copies = InfiniteCopies(graph, seed)
    gammas, overlaps = [], []
    overlap, drift = copies.overlap, 0.0
    for sweep in range(1, longest_ramp(rate) + 1):
        target = sweep * rate
        drift = max(drift + _MEMORY * (target - overlap), _WEAKEST)
        gamma = max(drift + _GAIN * (target - overlap), _WEAKEST)
        change = copies.sweep(gamma)
        overlap = copies.overlap
        gammas.append(gamma)
        overlaps.append(overlap)
        bar.set_postfix_str(f"sweep {sweep:,} of at most {longest_ramp(rate):,}", refresh=False)
        bar.update()
        colours = copies.magnetisations > 0
        if not count_violated(graph.edges, colours, 1) or (target > 1 and change < _STILL):
            break
    return Reinforced(
        **vars(judged(graph, colours, sweep)), gammas=np.array(gammas), overlaps=np.array(overlaps)
    )


def pull(graph: Hypergraph, seed: int, sweeps: int, bar: tqdm) -> NDArray[np.bool_]:
    """Colours (n,) that are near a solution if `graph` is easy, from a few sweeps at strong coupling."""
    copies = InfiniteCopies(graph, seed, spread=_PULL_FIELD)
    for gamma in np.geomspace(*_PULL_GAMMAS, sweeps):
        copies.sweep(gamma)
        bar.update()
    return copies.magnetisations > 0


def longest_ramp(rate: float) -> int:
    """The most sweeps that a run can take."""
    return round((1 + _OVERRUN) / rate) + _LEAST_OVERRUN
