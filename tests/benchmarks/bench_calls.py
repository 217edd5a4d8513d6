"""The public calls that have no peer, at their defaults, on a small and a large input.

Usage: python -m tests.benchmarks.bench_calls
"""

import tempfile
from functools import partial
from pathlib import Path

from replicalab import bicoloring as b
from replicalab.bicoloring.bp.hessian import lowest_curvature
from tests.benchmarks.measure import seconds, table

ONE, TWO = b.Model(k=5, copies=1), b.Model(k=5, copies=2, gamma=0.5)
WARM = b.Model(k=5, copies=1, temperature=0.2), b.Model(k=5, copies=2, gamma=0.5, temperature=0.2)
SMALL, ALPHA = 300, 7.0
QUICK = 0.5  # seconds: a shorter call is timed again, and the best time counts


def cell(call) -> str:
    first = seconds(call, repeats=1)
    return f"{min(first, seconds(call)) if first < QUICK else first:.2g}"


def theory_calls(model, warm):
    return {
        "`complexity` at α = 9.8": partial(b.complexity, model, 9.8),
        "`condensation_threshold`": partial(b.condensation_threshold, model),
        "`thresholds` at T = 0.2": partial(b.thresholds, warm),
        "`overlap_trace`, a tenth revealed": partial(b.overlap_trace, model, 8.0, "LO", revealed=0.1),
        "`residual_entropy`, the same": partial(b.residual_entropy, model, 8.0, 0.1),
        "`jump_threshold`": partial(b.jump_threshold, model),
    }


def instance_calls(folder):
    """Each call's large size, and the call as a function of a graph."""

    def read(graph, suffix):
        graph.write(folder / f"{graph.n}{suffix}")
        return partial(b.Hypergraph.read, folder / f"{graph.n}{suffix}")

    return {
        "`Hypergraph.planted`": (300_000, lambda g: partial(b.Hypergraph.planted, g.n, 5, ALPHA)),
        "`write`, hMETIS": (100_000, lambda g: partial(g.write, folder / "graph.hgr")),
        "`read`, hMETIS": (100_000, partial(read, suffix=".hgr")),
        "`read`, DIMACS": (100_000, partial(read, suffix=".cnf")),
        "`belief_propagation`, two copies": (100_000, lambda g: partial(b.belief_propagation, TWO, g)),
        "`lowest_curvature`, two copies": (30_000, lambda g: partial(lowest_curvature, TWO, g)),
        "`reinforce`": (10_000, lambda g: partial(b.reinforce, g)),
        "`anneal`": (10_000, lambda g: partial(b.anneal, ONE, g)),
        "`decimate`": (10_000, lambda g: partial(b.decimate, ONE, g)),
        "`random_decimation`": (10_000, lambda g: partial(b.random_decimation, ONE, g)),
    }


def main() -> None:
    for model in ONE, TWO:  # to compile
        b.residual_entropy(model, 8.0, 0.1, population=5000), b.complexity(model, 9.8, population=5000)
    one, two = theory_calls(ONE, WARM[0]), theory_calls(TWO, WARM[1])
    table(["seconds", "one copy", "two, γ = 0.5"], [(name, cell(one[name]), cell(two[name])) for name in one])

    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for name, (large, call_on) in instance_calls(Path(folder)).items():
            call_on(b.Hypergraph.random(1000, 5, ALPHA))()  # to compile, in the precision of large graphs too
            small, big = (call_on(b.Hypergraph.random(n, 5, ALPHA, seed=1)) for n in (SMALL, large))
            small()
            rows.append((name, cell(small), f"{large:,}", cell(big)))
    table([f"seconds at k = 5, α = {ALPHA:g}", f"N = {SMALL}", "larger N", "there"], rows)


if __name__ == "__main__":
    main()
