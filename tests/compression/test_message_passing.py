"""The vector kernels against plain NumPy."""

import itertools

import numpy as np
import pytest
from scipy import stats

from replicalab.compression import CommitteeTree, OutputCommittee, ParityTree
from replicalab.compression.message_passing import (
    _DAMPING,
    _count_errors,
    _factor_kernel,
    _multiply,
    _pack,
    _update_spins,
    _zeros,
)

rng = np.random.default_rng


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (70, 32), (33, 101)])
def test_product_by_tables_is_the_matrix_product(rows, columns):
    signs = rng(0).random((2, rows, columns)) < 0.5
    packed = _pack(signs)
    x, out = _zeros(2, 32 * packed.shape[1]), _zeros(2, rows)
    x[:, :columns], out[:] = rng(1).normal(size=(2, columns, 16)), 7
    _multiply(packed, x, out, _zeros(1024))
    np.testing.assert_allclose(out, np.where(signs, 1, -1) @ x[:, :columns], atol=1e-4)


@pytest.mark.parametrize(
    "decoder", [ParityTree(1), ParityTree(2), CommitteeTree(3), OutputCommittee(3)], ids=str
)
def test_factor_update_differentiates_ln_z(decoder):
    K, M, edges, random = decoder.K, 20, (-2.0, 3.0), rng(2)
    right = decoder.outputs(1.0) == (random.random((M, 1)) < 0.5)
    fields, g, spread, gain, errors = _zeros(K, M), _zeros(K, M), _zeros(2, K), _zeros(K), _zeros()
    fields[:], g[:] = random.normal(0, 3, g.shape), random.normal(0, 0.2, g.shape)
    spread[:] = random.uniform(1, 4, (K, 16)), random.uniform(0.3, 1, (K, 16))
    penalty = random.uniform(0.1, 0.5, 16).astype(np.float32)
    cavity = (fields - spread[0, :, None] * g).astype(float)

    def ln_z(omega):
        low, high = stats.norm.cdf([(edge - omega) * spread[1, :, None] for edge in edges])
        z = 0
        for fired in itertools.product([0, 1], repeat=K):
            chance = np.where(np.reshape(fired, (K, 1, 1)), high - low, 1 - high + low).prod(axis=0)
            z += chance * np.where(right[:, [sum(fired)]], 1, penalty)
        return np.log(z)

    _factor_kernel(K)(fields, spread, edges, right, penalty, g, gain)
    for unit, step in enumerate(1e-3 * np.eye(K)[:, :, None, None]):
        down, here, up = ln_z(cavity - step), ln_z(cavity), ln_z(cavity + step)
        np.testing.assert_allclose(g[unit], (up - down) / 2e-3, atol=1e-4)
        np.testing.assert_allclose(gain[unit], -(up - 2 * here + down).sum(axis=0) / 1e-6, atol=5e-4)

    _count_errors(fields, edges, right, errors)
    firing = ((edges[0] < fields) & (fields < edges[1])).sum(axis=0)
    assert np.array_equal(errors, (~np.take_along_axis(right, firing, axis=1)).sum(axis=0))


def test_spin_update_is_tanh_with_inertia():
    pulls, noise, m, gain, spread = _zeros(2, 32), _zeros(2, 32), _zeros(2, 32), _zeros(2), _zeros(2, 2)
    pulls[:], noise[:], gain[:] = (rng(3).normal(0, 3, array.shape) for array in (pulls, noise, gain))
    m[:] = rng(4).uniform(-1, 1, m.shape)
    expected = _DAMPING * m + (1 - _DAMPING) * np.tanh(
        pulls + gain[:, None] * m + noise + np.arctanh(0.6 * m)
    )
    _update_spins(pulls, gain, noise.ravel(), 0.6, 0.0, 32, m, spread)
    np.testing.assert_allclose(m, expected, atol=1e-3)
    np.testing.assert_allclose(spread[0], (1 - m**2).sum(axis=1), rtol=1e-5)
    assert abs(m).max() < 1
