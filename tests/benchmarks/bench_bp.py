"""Belief propagation against PGMax, across k, copies and N, and against the machine's limits.

Usage: python -m tests.benchmarks.bench_bp [PYTHON]
PGMax is installed into a temporary environment, unless PYTHON is an interpreter that already has it.
"""

import subprocess
import sys
import tempfile
import tracemalloc
import venv
from pathlib import Path

import numpy as np

from replicalab.bicoloring import Hypergraph, Model, belief_propagation
from replicalab.bicoloring.bp.messages import Messages
from replicalab.kernels.simd import WIDTH
from tests.benchmarks.measure import (
    ns_per_random_update,
    ns_per_streamed_byte,
    ns_per_vector_operation,
    seconds,
    table,
    vector_share,
)

PEER_PACKAGES = [
    ["jax==0.12.2", "numba", "scipy"],
    ["--no-deps", "pgmax==0.6.1"],
]


def ns_per_edge(model, graph):
    """Of sweeps with their convergence test, in single precision."""
    messages = Messages(model, graph, np.random.default_rng(0).random((graph.n, model.states)), np.float32)
    sweeps = max(2, int(4e8 / 3**model.copies / graph.edges.size))
    return 1e9 * seconds(lambda: [messages.sweep() for _ in range(sweeps)]) / sweeps / graph.edges.size


def install_pgmax(folder):
    venv.create(folder, with_pip=True)
    for packages in PEER_PACKAGES:
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)
    return folder / "bin/python"


def pgmax(python, folder, model, graph, sweeps):
    instance, result = folder / "instance.npz", folder / "result.npz"
    np.savez(instance, n=graph.n, edges=graph.edges, log_coupling=model.log_coupling, sweeps=sweeps)
    subprocess.run([python, Path(__file__).with_name("pgmax_peer.py"), instance, result], check=True)
    return dict(np.load(result))


def against_pgmax(folder, python):
    graph, rows = Hypergraph.random(1000, 5, 7.5), []
    for copies, sweeps in (2, 8), (1, 50):
        model = Model(5, copies, 0.2)
        theirs = 1e9 * pgmax(python, folder, model, graph, sweeps)["seconds_per_sweep"] / graph.edges.size
        ours = ns_per_edge(model, graph)
        rows.append([copies, f"{theirs:,.0f}", f"{ours:.2f}", f"{theirs / ours:,.0f}×"])
    table(["copies", "PGMax", "replicalab", "ratio"], rows)
    model, small = Model(5, 2, 0.2), Hypergraph.random(60, 5, 4)
    gap = pgmax(python, folder, model, small, 80)["marginals"] - belief_propagation(model, small).marginals
    print(f"Run to convergence on a small instance, their marginals differ by {np.abs(gap).max():.0e}.\n")


def across_models():
    for k in range(3, 9):
        graph = Hypergraph.random(3000, k, 0.6 * 2 ** (k - 1) * np.log(2))
        times = (ns_per_edge(Model(k, copies, 0.2), graph) for copies in range(1, 5))
        yield k, round(graph.degrees.mean()), *(f"{each:.1f}" for each in times)


def across_sizes(times):
    model = Model(5, 2, 0.2)
    belief_propagation(model, Hypergraph.random(1000, 5, 7.5), max_sweeps=1)  # compiling takes memory too
    for n in 10**3, 10**4, 10**5, 10**6:
        building = seconds(lambda n=n: Hypergraph.random(n, 5, 7.5), 2)
        tracemalloc.start()
        graph = Hypergraph.random(n, 5, 7.5)
        setup = seconds(lambda graph=graph: belief_propagation(model, graph, max_sweeps=1), 2)
        peak = tracemalloc.get_traced_memory()[1] / graph.edges.size
        tracemalloc.stop()
        times[n] = ns_per_edge(model, graph)
        sweep = 1e-9 * times[n] * graph.edges.size
        yield (
            f"{n:,}",
            f"{times[n]:.2f}",
            f"{peak:.1f}",
            f"{building / sweep:.0f}",
            f"{setup / sweep - 1:.0f}",
        )


def limits(times):
    # A state takes 16 operations from field to probability, and 21 back. Then expand, 3 products, contract.
    operations = 4 * (16 + 21) + 5 + 3 * 9 + 10
    for name, limit, n in (
        (f"{operations} vector operations", operations / WIDTH * ns_per_vector_operation(), 10**4),
        # Each edge has 16 bytes of messages, read and written, and an index of 4.
        ("streaming 20 bytes", 20 * ns_per_streamed_byte(), 10**6),
        ("one update at random among the vertices' 16 MB", ns_per_random_update(16 * 10**6), 10**6),
    ):
        yield name, f"{limit:.2f}", f"{times[n]:.2f} at N = {n:,}", f"{times[n] / limit:.1f}×"


def instructions():
    state = Messages(Model(5, 2), Hypergraph.random(100, 5, 1), np.ones((100, 4)), np.float32)
    rule = state.hardness, 1.0, state.noise, state.floor
    return vector_share(state.kernels.sweep, state.batches, state.log_psi, state.fields, *state.tables, rule)


def main(python=None):
    print("## Belief propagation\n\nCPU nanoseconds for each edge update, at k = 5, α = 7.5, N = 1,000:\n")
    with tempfile.TemporaryDirectory() as folder:
        against_pgmax(Path(folder), python or install_pgmax(Path(folder)))
    print("Nanoseconds for each edge update, at N = 3,000:\n")
    table(["k", "mean degree", *(f"y = {copies}" for copies in range(1, 5))], list(across_models()))
    print("Two copies at k = 5, α = 7.5.\n")
    times = {}
    header = [
        "N",
        "ns an edge",
        "peak bytes an edge",
        "building the graph, in sweeps",
        "BP's set-up, in sweeps",
    ]
    table(header, list(across_sizes(times)))
    print(f"N = 10⁶ against 10⁴: {times[10**6] / times[10**4]:.2f}×.\n")
    table(["limit for an edge update", "ns", "measured", "distance"], list(limits(times)))
    print(f"Arithmetic instructions in the sweep: {instructions()}.\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
