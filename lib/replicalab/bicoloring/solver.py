"""`solve`: local search and reinforcement in turn, with rising effort."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from replicalab.bicoloring.bp.reinforcement import longest_ramp, pull, ramp
from replicalab.bicoloring.colouring import Colouring
from replicalab.bicoloring.hypergraph import Hypergraph
from replicalab.bicoloring.model import MIN_K, Model
from replicalab.bicoloring.verdict import check_graph, judged
from replicalab.bicoloring.walk import Walk
from replicalab.checks import Seed, Sweeps, checked
from replicalab.progress import progress_if_slow

# Densities are fractions of the first-moment bound.
_DENSE = 3 / 4  # beyond it, the shortest ramp is quicker than the walk alone
# Between these densities the walk from a `pull` beats both. For other k the pull costs more than it saves.
_PULL_FROM, _PULL_TO, _PULL_ARITIES = 0.73, 0.85, (4, 5)
_PULL_SCALE, _PULL_POLE = 0.68, 0.9  # the best pull has about scale / (pole - density) sweeps
_PULL_PATIENCE = 2  # blocks of the walk that may fail after it: together, about what the pull cost
_SHORTEST_RAMP = 16  # sweeps; a shorter one saves little beside the set-up
_LONGEST_RAMP = 1 / 4  # of the budget: beyond that, a fresh start is worth more than a slower ramp
_LEAST_BLOCK = 4_000  # steps of the walk, so that Python's share stays small on a tiny graph
_SWEEPS_PER_BLOCK = 16  # the walk gets a block for so many sweeps of the ramp: a tenth of the time
# A block is promising if, at its pace, `_HORIZON` more would leave at most `_FEW` violated hyperedges.
_HORIZON, _FEW = 4, 10
# With so few, or fewer than `_NEAR` for each vertex, more blocks are cheaper than a ramp, however they fare.
_NEAR, _MORE_BLOCKS = 1 / 64, 12
# After this share of its budget, the search is hopeless if the last two ramps, though far slower than those
# before, mended under `_HEADWAY` of over `_MANY` violated hyperedges.
_FAIR_TRIAL, _HEADWAY, _MANY = 1 / 100, 0.2, 50


@checked
def solve(graph: Hypergraph, seed: Seed = 0, *, max_sweeps: Sweeps = 20_000) -> Colouring:
    """Look for a proper colouring, by the best means that the library has.

    A local search goes first, for as long as it makes quick progress. On denser graphs a few sweeps of
    belief propagation give it a start. Then come runs of `reinforce`, each slower than the last, and the
    local search tries to finish what each leaves.

    graph: the instance, of any k.
    seed: decides every random choice.
    max_sweeps: of belief propagation in all, which also bounds the local search. It gives up sooner if
        slower runs make no headway. The result is then the best colouring seen, and proves nothing.
    """
    check_graph(graph)
    rng = np.random.default_rng(seed)
    walk = Walk(graph, rng)
    with progress_if_slow("solving") as bar:
        best, sweeps = _first_try(walk, rng, max_sweeps, bar)
        records: list[int] = []  # the fewest violated hyperedges so far, after each ramp
        for length in _ramp_lengths(max_sweeps):
            if best.solved or sweeps + longest_ramp(1 / length) > max_sweeps:
                break
            if sweeps > _FAIR_TRIAL * max_sweeps and _is_hopeless(records):
                break
            bar.set_description_str(f"solving, {best.violated:,} still violated", refresh=False)
            result = ramp(graph, int(rng.integers(2**63)), 1 / length, bar)
            sweeps += result.sweeps
            candidates: list[Colouring] = [best, result]
            if not result.solved:
                candidates.append(_walk_from(walk, result.assignment > 0, length // _SWEEPS_PER_BLOCK, bar))
            best = min(candidates, key=lambda colouring: colouring.violated)
            records.append(best.violated)
    return Colouring(best.assignment, best.solved, best.violated, sweeps)


def _first_try(walk: Walk, rng: np.random.Generator, max_sweeps: int, bar: tqdm) -> tuple[Colouring, int]:
    """The cheapest effort that may do at this density, and the sweeps that it took."""
    graph = walk.graph
    density = graph.m / graph.n / Model(max(graph.k, MIN_K)).first_moment_bound
    if graph.k in _PULL_ARITIES and _PULL_FROM < density <= _PULL_TO:
        sweeps = min(round(_PULL_SCALE / (_PULL_POLE - density)), max_sweeps)
        colours = pull(graph, int(rng.integers(2**63)), sweeps, bar)
        return _walk_from(walk, colours, _PULL_PATIENCE, bar), sweeps
    patience = 0 if density > _DENSE else 1
    return _walk_from(walk, rng.integers(2, size=graph.n, dtype=bool), patience, bar), 0


def _ramp_lengths(max_sweeps: int) -> Iterator[int]:
    """Doubling, for ever or until they level off."""
    length = _SHORTEST_RAMP
    while True:
        yield length
        if 2 * length <= _LONGEST_RAMP * max_sweeps:
            length *= 2


def _is_hopeless(records: list[int]) -> bool:
    return len(records) > 2 and records[-1] > max(_MANY, (1 - _HEADWAY) * records[-3])


def _walk_from(walk: Walk, colours: NDArray[np.bool_], patience: int, bar: tqdm) -> Colouring:
    """Walk in blocks of n steps, until `patience` of them have not been promising."""
    walk.start(colours)
    fewest, failures = walk.violated, 0
    near = max(_FEW, _NEAR * walk.graph.n)
    while walk.violated and failures < patience + (_MORE_BLOCKS if fewest <= near else 0):
        walk.run(max(walk.graph.n, _LEAST_BLOCK), bar.update)
        pace = walk.violated / fewest
        failures += pace >= 1 or walk.violated * pace**_HORIZON > _FEW
        if walk.violated < fewest:
            fewest, colours = walk.violated, walk.colours
    return judged(walk.graph, colours, 0)
