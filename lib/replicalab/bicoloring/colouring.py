"""What a solver returns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from replicalab.bicoloring.hypergraph import Hypergraph


@dataclass(frozen=True, eq=False)
class Colouring:
    """The copy with the fewest monochromatic hyperedges."""

    assignment: NDArray[np.int64] = field(repr=False)  # (n,) of ±1
    solved: bool  # from a check of every hyperedge
    violated: int
    sweeps: int  # of Monte Carlo or of BP, over all copies at once


def best_copy(graph: Hypergraph, spins: NDArray[np.int64], sweeps: int) -> Colouring:
    """Check each row of `spins` (copies, n) against the graph, and keep the best."""
    violated = [graph.violated(copy) for copy in spins]
    return Colouring(spins[np.argmin(violated)].copy(), min(violated) == 0, min(violated), sweeps)
