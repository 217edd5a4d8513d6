"""`solve` at its defaults against probSAT's rule and the SAT solver CaDiCaL, and how far it reaches.

Usage: python -m tests.benchmarks.bench_solvers
"""

import functools
import math
import multiprocessing
import resource
import time
import tracemalloc

import numpy as np
from pysat.solvers import Cadical300

from replicalab.bicoloring import Hypergraph, Model, belief_propagation, solve
from replicalab.bicoloring.annealing import Chain
from tests.benchmarks.measure import ns_per_random_update, seconds, table
from tests.benchmarks.probsat_peer import probsat

MODEL = Model(k=5, copies=1)
N = 10_000
FIRST_SEED = 7000  # no instance from here on was used to choose the constants of `solve`
# The instances at each α. At 9 probSAT's times spread over a decade, and a median of few is luck.
RACE = dict.fromkeys([6, 6.5, 7, 7.5, 8, 8.25, 8.5, 8.75], 11) | {9: 61, 9.25: 11}
MOST_FLIPS = 6_000_000  # of probSAT, some seconds' worth
MOST_SECONDS = 15  # of CaDiCaL, which is not asked again after a failure
HARD = [  # k, n, α and the number of instances
    (5, N, 10.0, 20),
    (5, N, 10.1, 10),
    (5, N, 10.15, 4),
    (5, 10 * N, 10.0, 3),
    (4, N, 4.7, 6),
    (6, N, 19.5, 6),
    (5, 100 * N, 1.0, 3),
    (5, 20, 6.0, 20),
]


def instances(n, k, alpha, count):
    return (Hypergraph.random(n, k, alpha, seed=FIRST_SEED + i) for i in range(count))


def timed(function, *arguments):
    began = time.thread_time()
    return function(*arguments), time.thread_time() - began


def solve_seconds(graph):
    """Infinite if it gave up."""
    colouring, spent = timed(solve, graph)
    return spent if graph.violated(colouring.assignment) == 0 else math.inf


def _cadical(graph, spent):
    literals = graph.edges + 1
    with Cadical300(bootstrap_with=[*literals.tolist(), *(-literals).tolist()]) as solver:
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS + 1,) * 2)  # it can't be interrupted
        is_satisfiable, took = timed(solver.solve)
        if is_satisfiable and graph.violated(np.sign(solver.get_model())) == 0:
            spent.value = took


def cadical_seconds(graph):
    context = multiprocessing.get_context("fork")
    spent = context.Value("d", math.inf)
    process = context.Process(target=_cadical, args=(graph, spent))
    process.start()
    process.join()
    return spent.value


def race():
    """A run of probSAT that is cut off counts with the time that it had: the ratio is then a lower bound."""
    cadical = 0.0
    for alpha, count in RACE.items():
        ours, theirs, flips, solved = [], [], 0, 0
        for graph in instances(N, 5, alpha, count):
            ours.append(solve_seconds(graph))
            (spins, made), spent = timed(probsat, graph, MOST_FLIPS)
            theirs.append(spent)
            flips, solved = flips + made, solved + (graph.violated(spins) == 0)
        cadical_cell = "not tried"
        if math.isfinite(cadical):
            cadical = cadical_seconds(graph)
            cadical_cell = (
                f"{1e3 * cadical:,.0f}" if math.isfinite(cadical) else f"over {1000 * MOST_SECONDS:,}"
            )
        over = "" if solved > count / 2 else "over "
        yield (
            f"{alpha:g}",
            f"{1e3 * np.median(ours):,.1f}",
            f"{over}{1e3 * np.median(theirs):,.1f}",
            f"{over}{np.median(theirs) / np.median(ours):,.1f}×",
            f"{flips / sum(theirs) / 1e6:.1f}",
            cadical_cell,
        )


def sweep_seconds(graph):
    """Of plain BP on one copy, without its set-up."""
    model = Model(graph.k, copies=1)
    (few, short), (many, long) = (timed(belief_propagation, model, graph, sweeps) for sweeps in (2, 1000))
    return (long - short) / (many.sweeps - few.sweeps)


def reach():
    for k, n, alpha, count in HARD:
        times = np.array([solve_seconds(graph) for graph in instances(n, k, alpha, count)])
        median = np.median(times)
        cells = ["", ""]
        if math.isfinite(median):
            cells[0] = f"{median:.2g}"
            if n >= N:
                cells[1] = f"{median / sweep_seconds(next(instances(n, k, alpha, 1))):,.0f}"
        yield k, f"{n:,}", f"{alpha:g}", f"{np.isfinite(times).sum()} of {count}", *cells


def peak_bytes_per_edge():
    """Beyond the graph itself."""
    (graph,) = instances(10 * N, 5, 10.0, 1)
    tracemalloc.start()
    solve(graph, max_sweeps=100)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / graph.edges.size


def annealing_limit():
    """A flip updates one hyperedge and two costs, at random places, for each hyperedge of its vertex."""
    for n in 2000, 20_000, 200_000:
        graph, temperatures = Hypergraph.random(n, 5, 8), np.full(2 * 10**6 // n, 0.2)
        chain = Chain(MODEL, graph, seed=0)
        chain.run(temperatures)
        sweep = seconds(functools.partial(chain.run, temperatures)) / len(temperatures)
        before = chain.spins[0]
        chain.run(temperatures[:1])
        measured = 1e9 * sweep / graph.degrees[chain.spins[0] != before].sum()
        limit = ns_per_random_update(chain.state.sides.nbytes) + 2 * ns_per_random_update(4 * n)
        yield (
            f"{n:,}",
            f"{1e9 * sweep / n:.0f}",
            f"{measured:.1f}",
            f"{limit:.1f}",
            f"{measured / limit:.1f}×",
        )


def main():
    for k, alpha in (4, 4.7), (5, 10), (6, 19.5):
        graph = Hypergraph.random(2000, k, alpha)
        solve(graph, max_sweeps=100), probsat(graph, 1), sweep_seconds(graph)  # to compile
    print(f"## Solvers\n\nMedian CPU milliseconds to a checked solution, at k = 5 and N = {N:,}.\n")
    table(["α", "solve", "probSAT", "ratio", "its million flips a second", "CaDiCaL 3.0"], list(race()))
    table(["k", "N", "α", "solved", "median seconds", "in plain BP sweeps"], list(reach()))
    print(f"At N = {10 * N:,}, solve's memory peaks at {peak_bytes_per_edge():.1f} bytes an edge.\n")
    header = ["N", "ns a move at T = 0.2", "ns a hyperedge of a flip", "three random updates", "distance"]
    table(header, list(annealing_limit()))


if __name__ == "__main__":
    main()
