"""What `anneal` and `decimate` both promise."""

import itertools

import numpy as np
import pytest

from replicalab.bicoloring import Hypergraph, Model, anneal, decimate

both = pytest.mark.parametrize("solve", [anneal, decimate])


def monochromatic(graph, assignment):
    assert assignment.shape == (graph.n,) and set(assignment) <= {-1, 1}
    return sum(len(set(colours)) == 1 for colours in assignment[graph.edges].tolist())


@pytest.mark.parametrize(("solve", "alpha"), [(anneal, 8.5), (decimate, 7), (decimate, 8.5)])
def test_the_defaults_solve_dense_instances(solve, alpha):
    for seed in range(4):
        graph = Hypergraph.random(2000, 5, alpha, seed)
        result = solve(Model(5, 1), graph, seed=seed)
        assert result.solved and monochromatic(graph, result.assignment) == 0


@both
@pytest.mark.parametrize(
    ("model", "alpha"), [(Model(5, 2, 0.2), 8), (Model(5, 2, -0.4), 8), (Model(3, 3, 0.3), 1.6)]
)
def test_coupled_copies_solve_too(solve, model, alpha):
    graph = Hypergraph.random(500, model.k, alpha)
    result = solve(model, graph)
    assert result.solved and monochromatic(graph, result.assignment) == 0


@both
@pytest.mark.parametrize(
    "graph", [Hypergraph(5, itertools.combinations(range(5), 3)), Hypergraph.random(300, 3, 6)]
)
def test_an_unsatisfiable_instance_ends_unsolved(solve, graph):
    result = solve(Model(3, 2, 0.2), graph)
    assert not result.solved and result.violated == monochromatic(graph, result.assignment) > 0


@both
def test_tiny_instances_are_solved_when_they_can_be(solve):
    outcomes = []
    for seed in range(30):
        graph = Hypergraph.random(8, 3, 2.5, seed)
        colourings = np.array(list(itertools.product([-1, 1], repeat=8)))
        satisfiable = (np.abs(colourings[:, graph.edges].sum(axis=2)) < 3).all(axis=1).any()
        outcomes.append(satisfiable)
        assert solve(Model(3, 2, 0.2), graph, seed=seed).solved == satisfiable
    assert 0 < sum(outcomes) < 30


@both
@pytest.mark.parametrize(
    "graph", [Hypergraph(1, []), Hypergraph(3001, [[0, i, i + 1] for i in range(1, 3001, 2)])]
)
def test_no_hyperedges_and_a_hub(solve, graph):
    assert solve(Model(3, 2, 0.2), graph).solved


@both
def test_the_seed_decides_the_answer(solve):
    graph = Hypergraph.random(300, 5, 6)
    first, again, other = (solve(Model(5, 2, 0.2), graph, seed=seed).assignment for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@both
def test_another_k_is_refused(solve):
    with pytest.raises(ValueError, match="row 0 has 3 vertices, but the model has k = 5"):
        solve(Model(5), Hypergraph(3, [[0, 1, 2]]))
