"""The RS and 1RSB solvers against Appendix B.4 as printed, in CPU time after compilation."""

import time

import numpy as np

from replicalab.bicoloring import Model, discontinuous_threshold, kesten_stigum, overlap_trace
from replicalab.bicoloring.continuation import _Walk
from replicalab.bicoloring.rs_curve import rs_curve
from replicalab.estimates import batch_mean, sample_mean
from tests.reference.appendix_b4 import literal_overlap, literal_start, literal_sweep

GAMMA, ALPHA = 0.01, 9.8


def timed(function, *arguments, **keywords):
    rs_curve.cache_clear()
    started = time.process_time()
    return function(*arguments, **keywords), time.process_time() - started


def literal(population, sweeps):
    rng, trace = np.random.default_rng(0), []
    elements = literal_start(5, 2, GAMMA, ALPHA, epsilon=1.0, population=population, rng=rng)
    started = time.process_time()
    for _ in range(sweeps):
        elements = literal_sweep(elements, 5, GAMMA, ALPHA, rng)
        trace.append(literal_overlap(elements))
    return np.array(trace), time.process_time() - started


def nanoseconds(model, alpha, population):
    """Per member and sweep, as the difference between a long trace and a short one."""
    sweeps = max(4 * 10**6 // (population * model.states), 3)
    overlap_trace(model, alpha, population=population, sweeps=1)
    times = []
    for extra in 0, sweeps:
        started = time.process_time()
        overlap_trace(model, alpha, population=population, sweeps=1 + extra)
        times.append(time.process_time() - started)
    return (times[1] - times[0]) / (sweeps * population) * 1e9


def targets():
    model = Model(5, 2, GAMMA)
    overlap_trace(model, ALPHA, sweeps=1)
    # B.4 gets a population that fits in the cache, which favours it.
    plain, plain_seconds = literal(2000, 2100)
    element = plain_seconds / (2000 * 2100)
    fast, fast_seconds = timed(overlap_trace, model, ALPHA, population=20_000, sweeps=4100)
    plain_mean, fast_mean = batch_mean(plain[100:], 40), batch_mean(fast[100:], 40)
    efficiency = plain_mean.error**2 * plain_seconds / (fast_mean.error**2 * fast_seconds)
    couplings = 0, 0.01, 0.04, 0.1, 0.2, 0.5, 2
    folds = [timed(discontinuous_threshold, Model(5, 2, g), 0.003)[1] for g in couplings]
    steep = timed(discontinuous_threshold, Model(5, 2, 0.125), 0.003)[1]
    stabilities = [timed(kesten_stigum, Model(5, 2, g))[1] for g in (*couplings, 0.38)]
    print("| job | B.4 | here | ratio | target |\n|---|---|---|---|---|")
    print(
        f"| error² × time of mean q1 | {plain_mean} in {plain_seconds:.0f} s ({element * 1e6:.1f} µs each) "
        f"| {fast_mean} in {fast_seconds:.1f} s | {efficiency:,.0f}× | 60× |"
    )
    for job, baseline, seconds, target in [
        ("α_disc to ±0.003, slowest of 7 γ", 8 * 300 * 1e5 * element, max(folds), "1,000×"),
        ("the same beside the RS end point, γ = 0.125", 8 * 300 * 1e5 * element, steep, "1,000×"),
        ("α_KS, slowest of 8 γ", 1e5 * element, max(stabilities), "5×"),
    ]:
        print(f"| {job} | {baseline:,.1f} s | {seconds:.2f} s | {baseline / seconds:,.0f}× | {target} |")


def breadth():
    sizes = 10**3, 10**4, 10**5, 10**6
    print(
        "\n| k | y | γ | degree |", " | ".join(f"ns at {size:,}" for size in sizes), "|\n" + "|---" * 8 + "|"
    )
    for k, copies, gamma, alpha in [
        (3, 2, 0.2, 2), (5, 2, 0, 9.8), (5, 2, 4, 9.8), (8, 2, 0.2, 70), (8, 2, 0.2, 280),
        (5, 1, 0, 9.8), (5, 3, 0.2, 9.8), (5, 4, 0.2, 9.8),
    ]:  # fmt: skip
        costs = " | ".join(f"{nanoseconds(Model(k, copies, gamma), alpha, size):.0f}" for size in sizes)
        print(f"| {k} | {copies} | {gamma} | {alpha * k:g} | {costs} |")


def accuracy():
    """Is the reported error the real one, and is the bias of a finite population below it?"""
    model = Model(5, 2, GAMMA)
    runs = [discontinuous_threshold(model, 0.003, seed) for seed in range(80)]
    values, reported = [run.value for run in runs], np.mean([run.error for run in runs])
    print(f"\nα_disc over 80 seeds: {sample_mean(values)}")
    print(f"scatter {np.std(values, ddof=1):.4f}, reported {reported:.4f}")
    log_signal = np.log(-np.mean(values) * np.log1p(-np.mean([run.overlap for run in runs])))
    print("\n| population | α at the fold |\n|---|---|")
    for size in 1000, 4000, 32_000, 250_000:
        walk = _Walk(model, "free", size, np.random.default_rng(0))
        print(f"| {size:,} | {batch_mean(walk.hold(log_signal, min(3 * 10**8 // size, 10**5), 60)[0], 32)} |")


if __name__ == "__main__":
    targets()
    breadth()
    accuracy()
