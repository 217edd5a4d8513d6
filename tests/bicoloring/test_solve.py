"""`solve`, and the local search in it."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replicalab.bicoloring import Hypergraph, Model, reinforce, solve
from replicalab.bicoloring.walk import Walk

small_graphs = st.builds(
    Hypergraph.random, st.integers(6, 11), st.integers(3, 6), st.floats(0, 9), st.integers(0, 10**6)
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(small_graphs)
def test_a_tiny_graph_is_solved_exactly_when_it_can_be(graph):
    colourings = np.array(list(itertools.product([-1, 1], repeat=graph.n)))
    satisfiable = (np.abs(colourings[:, graph.edges].sum(axis=2)) < graph.k).all(axis=1).any()
    result = solve(graph, max_sweeps=200)
    assert result.solved == satisfiable and result.violated == graph.violated(result.assignment)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(small_graphs, st.integers(0, 60))
def test_the_walk_keeps_true_counts(graph, steps):
    rng = np.random.default_rng(steps)
    walk = Walk(graph, rng)
    walk.start(rng.random(graph.n) < 0.5)
    walk.run(steps)
    spins = np.where(walk.colours, 1, -1)
    before = graph.monochromatic(spins)
    assert sorted(walk.state.queue[: walk.violated]) == np.flatnonzero(before).tolist()
    for i, flipped in enumerate(spins * (1 - 2 * np.eye(graph.n, dtype=int))):
        assert walk.state.breaks[i] == (graph.monochromatic(flipped) & ~before).sum()


@pytest.mark.parametrize(
    ("k", "alpha", "n"),
    [
        (3, 0.3, 5000),
        (3, 1.95, 5000),
        (4, 4.7, 5000),
        (5, 7, 5000),
        (5, 9.9, 5000),
        (6, 19.5, 3000),
        (16, 500, 60),
    ],
)
def test_the_defaults_solve_any_k(k, alpha, n):
    graph = Hypergraph.random(n, k, alpha, seed=1)
    result = solve(graph)
    assert result.solved and graph.violated(result.assignment) == 0


def test_an_easy_graph_needs_no_belief_propagation():
    assert solve(Hypergraph.random(5000, 5, 6)).sweeps == 0


@pytest.mark.parametrize(("k", "alpha"), [(4, 4.0), (5, 8.3), (5, 8.7)])
def test_a_fairly_dense_graph_needs_fewer_sweeps_than_a_ramp(k, alpha):
    graph = Hypergraph.random(5000, k, alpha)
    result = solve(graph)
    assert graph.violated(result.assignment) == 0 and 0 < result.sweeps < 10


def test_the_first_sweeps_count_towards_the_effort_allowed():
    assert solve(Hypergraph.random(2000, 5, 9), max_sweeps=2).sweeps == 2


@pytest.mark.parametrize("solver", [solve, reinforce])
@pytest.mark.parametrize(
    "graph",
    [
        Hypergraph(1, []),
        Hypergraph(3, [[0, 1, 2]] * 50),
        Hypergraph(3001, [[0, i, i + 1] for i in range(1, 3001, 2)]),
        Hypergraph.planted(3000, 5, 14)[0],
    ],
)
def test_no_hyperedges_repeats_a_hub_and_a_planted_graph(solver, graph):
    result = solver(graph)
    assert result.solved and result.assignment.shape == (graph.n,) and graph.violated(result.assignment) == 0


@pytest.mark.parametrize("max_sweeps", [1, 300, 3000])
def test_it_gives_up_within_the_effort_allowed_and_uses_most_of_it(max_sweeps):
    result = solve(Hypergraph(5, itertools.combinations(range(5), 3)), max_sweeps=max_sweeps)
    assert not result.solved and result.violated == 1
    assert max_sweeps // 2 <= result.sweeps <= max_sweeps


def test_it_gives_up_early_far_beyond_the_threshold():
    graph = Hypergraph.random(1000, 5, 14)
    result = solve(graph)
    assert result.violated == graph.violated(result.assignment) > 0 and result.sweeps < 2000


@pytest.mark.parametrize("solver", [solve, reinforce])
def test_the_seed_decides_the_answer(solver):
    graph = Hypergraph.random(500, 5, 9)
    one, again, other = (solver(graph, seed).assignment for seed in (1, 1, 2))
    assert (one == again).all() and (one != other).any()


@pytest.mark.parametrize("solver", [solve, reinforce])
def test_a_model_in_place_of_the_graph_is_named(solver):
    with pytest.raises(TypeError, match="graph must be a Hypergraph.*got Model"):
        solver(Model())


def test_it_takes_at_most_40_bytes_an_edge():
    solve(Hypergraph.random(500, 5, 9.5))  # compiling takes memory too
    graph = Hypergraph.random(20_000, 5, 9.2)
    tracemalloc.start()
    result = solve(graph)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.sweeps and peak + graph.edges.nbytes < 40 * graph.edges.size
