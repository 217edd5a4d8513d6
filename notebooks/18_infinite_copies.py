# %% [markdown]
# # Infinitely many copies
#
# The paper couples two copies of a bicoloring problem, and leaves the limit of many for future work. A super-spin has $2^y$
# states, so that limit looks out of reach. **What is left of the model as $y \to \infty$, and is it a good solver?**
#
# What is left is a single copy in a field of its own making, which costs no more than plain belief propagation (BP). Drawing
# the copies together slowly then finds solutions well past the clustering threshold $\alpha_d$. That is `reinforce`, and
# `solve` is built on it.
#
# The paper is Angelini, Budzynski and Ricci-Tersenghi, *Interacting Copies of Random Constraint Satisfaction Problems*
# (arXiv:2504.15158). Equation numbers in brackets are theirs. The idea of building solvers on many coupled copies is from
# Baldassi and others, *Unreasonable Effectiveness of Learning Neural Networks: From Accessible States and Robust Ensembles
# to Basic Algorithmic Schemes* (2016).

# %%
import itertools
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from replicalab.bicoloring import (
    Hypergraph,
    InfiniteCopies,
    Model,
    anneal,
    belief_propagation,
    condensation_threshold,
    decimate,
    reinforce,
    solve,
    thresholds,
)
from replicalab.bicoloring.bp.hessian import lowest_curvature
from replicalab.checks import Seed, real, whole
from replicalab.estimates import sample_mean
from replicalab.notebook import markdown_table, say, start
from replicalab.sweeps import sweep

SmallArity = Annotated[int, whole(3, 8)]
Attraction = Annotated[float, real(0, 1, exclusive=True)]
Rate = Annotated[float, real(1e-5, 0.2)]
Size = Annotated[int, whole(200, 1_000_000)]
Count = Annotated[int, whole(2, 1000)]
Work = Annotated[float, real(1e3, 1e11)]

# %% tags=["parameters"]
k: SmallArity = 5  # vertices in a hyperedge
gamma: Attraction = 0.2  # coupling of finitely many copies
rates: list[Rate] = [0.03, 0.01, 0.003]  # rises of the overlap in a sweep
sizes: list[Size] = [500, 3000]  # vertices, for the reach of reinforcement
instances: list[Count] = [10, 4]  # at each of those sizes
most_work: Work = 1e7  # a size and a rate whose ratio is larger are left out
n: Size = 400  # vertices, for the comparison of all solvers
compared: Count = 3  # instances in that comparison
seed: Seed = 0  # root of every random stream
out_dir: Path = Path("out")  # where figures are written

# %% tags=["checks"]
report = start("18_infinite_copies", globals())
if len(instances) != len(sizes):
    raise ValueError(f"instances needs a number for each of the {len(sizes)} sizes; got {len(instances)}")
if max(sizes) / max(rates) > most_work:
    raise ValueError(f"most_work leaves no rate for {max(sizes)} vertices: raise it, or add a faster rate")

# %% [markdown]
# ## The limit
#
# In the paper's (2), the coupling at vertex $i$ involves the copies only through their sum $S_i = \sum_s \sigma_i^s$, since
# $\sum_{s \ne t} \sigma_i^s \sigma_i^t = S_i^2 - y$. A Gaussian integral over a new variable $m_i$ makes that square linear:
#
# $$
# e^{\gamma S_i^2 / 2y} \propto \int \mathrm{d}m_i \; e^{-y \gamma m_i^2 / 2 + \gamma m_i S_i} .
# $$
#
# Given all the $m_i$, nothing ties one copy to another. Each is the plain model in the fields $\gamma m_i$, whose partition
# function we call $Z_1(\gamma m)$, so
#
# $$
# Z_y \propto \int \mathrm{d}m \; e^{y \Phi(m)}, \qquad \Phi(m) = \ln Z_1(\gamma m) - \frac{\gamma}{2} \sum_i m_i^2 .
# $$
#
# The number of copies now stands only in front of $\Phi$. As it grows, the integral gathers at a maximum, where
#
# $$
# m_i = \langle \sigma_i \rangle_{\gamma m} . \tag{mean field}
# $$
#
# So $m_i$ is the magnetisation of any one copy, and the overlap of two is $q = \sum_i m_i^2 / N$. Around the maximum $m$
# has a variance of order $1/y$, and the error of this equation is of that order too.
#
# On a small tree we can solve it by listing all the colourings. A few spins are pinned: otherwise flipping them all is a
# symmetry, and finitely many copies have no magnetisation to compare.

# %%
tree = Hypergraph(9, [[0, 1, 2], [2, 3, 4], [4, 5, 6], [1, 7, 8]])
pins = np.array([1, 0, 0, 1, 0, -1, 0, 0, -1])  # 0 leaves a spin free

spins = np.array(list(itertools.product([-1, 1], repeat=tree.n)))
colourings = np.array([row for row in spins if tree.violated(row) == 0 and (row * pins >= 0).all()])

limit = np.zeros(tree.n)
for _ in range(10_000):
    weights = np.exp(gamma * colourings @ limit)
    limit = weights @ colourings / weights.sum()

# %% [markdown]
# On a large graph BP takes the place of the list. `InfiniteCopies.sweep(gamma)` sets each field to $\gamma$ times the
# vertex's present magnetisation, and then makes one sweep of ordinary BP. It agrees with the list, up to the tiny random
# fields that it adds to break ties.

# %%
TIE_BREAKING = 0.02  # a bound on what those fields can do here

many = InfiniteCopies(tree, pinned=pins)
for _ in range(1000):
    many.sweep(gamma)
assert np.abs(many.magnetisations - limit).max() < TIE_BREAKING

# %% [markdown]
# BP on super-spins is exact on a tree too, for any finite $y$. Its magnetisations should run into the limit along a
# nearly straight line in $1/y$.

# %%
copies = np.arange(1, 7)
models = [Model(k=3, copies=y, gamma=gamma) for y in copies]
finite = np.array(
    [belief_propagation(each, tree, pinned=pins).marginals @ each.spins[:, 0] for each in models]
)
distances = np.abs(finite - limit).max(axis=1)
assert (np.diff(distances) < 0).all()

parabolas = np.polyfit(1 / copies[1:], finite[1:], 2)
say(
    f"Two copies are up to {distances[1]:.2g} from the limit, and six up to {distances[-1]:.2g}. "
    f"A parabola in $1/y$ through two to six copies misses it by {np.abs(parabolas[-1] - limit).max():.1g}."
)

# %%
shown = [2, 4, 6]  # three of the free vertices
rows = [(i, y, finite[y - 1, i] - limit[i], 0.0) for i in shown for y in copies]
table = pd.DataFrame(rows, columns=["vertex", "copies", "value", "error"]).assign(gamma=gamma)

inverse = np.linspace(0, 1 / 2)
fig, axes = plt.subplots()
for (vertex, part), marker in zip(table.groupby("vertex"), "osD", strict=True):
    (marks,) = axes.plot(1 / part.copies, part.value, marker, label=f"vertex {vertex}")
    fitted = np.polyval(parabolas[:, vertex], inverse) - limit[vertex]
    axes.plot(inverse, fitted, color=marks.get_color(), lw=1)
axes.plot(0, 0, "k*", ms=12, clip_on=False, label="the mean field")
axes.set_xticks([0, *1 / copies], [r"$\infty$", *copies])
axes.set(xlabel="copies $y$, spaced as $1/y$", ylabel=r"$m_i(y) - m_i(\infty)$", xlim=(0, 1.03))
axes.legend()
report.figure(
    fig,
    "copies-infinite-limit",
    table,
    caption=f"Exact magnetisations of one to six copies at γ = {gamma:g}, less those of infinitely many, on a tree "
    "of nine vertices with four pinned. The lines are parabolas through two to six copies.",
)

# %% [markdown]
# ## From the limit to a solver
#
# Without pins, $m = 0$ always solves (mean field). Near it $\langle \sigma \rangle \simeq \chi \gamma m$, where $\chi$ is the
# matrix of one copy's susceptibilities, so it turns unstable at
#
# $$
# \gamma_0 = \lambda_{\min}(\chi^{-1}) .
# $$
#
# In BP, $\chi^{-1}$ is the Bethe Hessian of [11_bethe_hessian](11_bethe_hessian.ipynb). Beyond $\gamma_0$ the copies lean
# towards the colourings of one region. At $q = 1$ they all agree, and since each is a solution, so are the signs of $m$.
#
# That suggests raising $\gamma$ slowly. But $q(\gamma)$ can have a fold, where $q$ would leap and the spins would freeze in a
# few sweeps, however slow the ramp. So `reinforce` raises $q$ at a steady `rate` instead, and steers $\gamma$ to make it
# follow: up when $q$ lags, and down when it leads. It stops when the signs are a solution. Here is the path that it takes.

# %%
bound = Model(k, copies=1).first_moment_bound
PATH_RATE, PATH_SHARES, PATH_RUNS = 0.001, [0.7, 0.85, 0.92], 4
LARGEST_PATH = 10_000  # vertices: the path hardly depends on them
path_sweeps = np.arange(50, 751, 50)


def path(n, k, alpha, run, seed):
    """γ₀, and the rows (q, γ) at `path_sweeps`."""
    graph = Hypergraph.random(n, k, alpha, seed)
    result = reinforce(graph, seed, rate=PATH_RATE)
    along = np.column_stack([result.overlaps, result.gammas])
    return lowest_curvature(Model(k, copies=1), graph), along[path_sweeps[path_sweeps < result.sweeps]]


path_n = min(max(sizes), LARGEST_PATH)
rows = []
for alpha in np.round(bound * np.array(PATH_SHARES), 1):
    points = [dict(n=path_n, k=k, alpha=alpha, run=i) for i in range(PATH_RUNS)]
    onsets, paths = zip(*sweep(path, points, seed=seed, label="paths"), strict=True)
    onset = sample_mean(onsets)
    rows.append((alpha, 0, 0.0, onset.value, onset.error))
    for at, states in zip(path_sweeps, zip(*paths, strict=False), strict=False):  # until the first run ends
        overlaps, gammas = np.transpose(states)
        rows.append((alpha, at, overlaps.mean(), gammas.mean(), sample_mean(gammas).error))
table = pd.DataFrame(rows, columns=["alpha", "sweep", "q", "value", "error"]).assign(k=k, n=path_n)

# %%
fig, axes = plt.subplots()
for colour, (alpha, part) in enumerate(table.groupby("alpha")):
    onset, along = part[part.sweep == 0], part[part.sweep > 0]
    axes.errorbar(
        along.q, along.value, along.error, fmt="o-", color=f"C{colour}", label=rf"$\alpha = {alpha:g}$"
    )
    axes.errorbar(onset.q, onset.value, onset.error, fmt="D", color=f"C{colour}", mfc="white")
axes.plot([], [], "kD", mfc="white", label=r"$\gamma_0$")
axes.set(xlabel="overlap $q$ between copies", ylabel=r"coupling $\gamma$", title=f"$k = {k}$, $N = {path_n}$")
axes.legend()
report.figure(
    fig,
    "copies-reinforcement-path",
    table,
    caption=f"The coupling that holds infinitely many copies at each overlap, as reinforce raises it by {PATH_RATE} a "
    f"sweep: the mean of {PATH_RUNS} instances, with standard errors. Open marks are where the Bethe Hessian says that "
    "zero overlap turns unstable; the first point can overshoot that while q catches up. Where a curve is flat or falls, a steady rise of γ would let the overlap jump.",
)

# %% [markdown]
# ## How far it reaches
#
# To compare solvers we need one number for each. Take a long random list of hyperedges, and let the first $\alpha N$ of them
# be the instance at density $\alpha$. We look for the largest $\alpha$ at which the solver succeeds by halving an interval,
# which ends at the first-moment bound, since a large instance has no solution beyond it. The mean over lists is the solver's
# *reach*. It is close to the density at which half of all runs succeed.

# %%
HALVINGS = 7  # rounding is then smaller than the scatter between lists


def reach(solver, n, k, options, root, run):
    """On one list, which is the same for every solver. It is NaN if the solver never succeeded."""
    rng = np.random.default_rng([root, n, run])
    graph_seed, seed = rng.integers(2**32, size=2)
    bound = Model(k, copies=1).first_moment_bound
    edges = Hypergraph.random(n, k, bound, graph_seed).edges
    low = lowest = bound * rng.uniform(0.3, 0.5)  # at random, so that rounding averages out
    high = bound
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        if solver(graph=Hypergraph(n, edges[: round(middle * n)]), seed=seed, **options).solved:
            low = middle
        else:
            high = middle
    return (low + high) / 2 if low > lowest else np.nan


def mean_reaches(cases, label):
    """For each (solver, n, options, count), an Estimate, or None if a list was too hard at every density."""
    points = [
        dict(solver=solver, n=n, k=k, options=options, root=seed, run=i)
        for solver, n, options, count in cases
        for i in range(count)
    ]
    found = iter(sweep(reach, points, label=label))
    groups = [list(itertools.islice(found, count)) for *_, count in cases]
    return [sample_mean(group) if np.isfinite(group).all() else None for group in groups]


# %% [markdown]
# The landmarks are those of one copy: clustering at $\alpha_d$ ([04_thresholds](04_thresholds.ipynb)), condensation at
# $\alpha_c$ ([14_complexity](14_complexity.ipynb)), and the bound.

# %%
(found,) = sweep(thresholds, [dict(model=Model(k, copies=1))], seed=seed)
(condensation,) = sweep(condensation_threshold, [dict(model=Model(k, copies=1))], seed=seed)
clustering = found.dynamic


def mark_landmarks(line, span):
    """With `axvline` and `axvspan`, or their horizontal forms."""
    line(clustering.value, color="k", ls="--", lw=1, label=r"clustering, $\alpha_d$")
    line(condensation.value, color="k", ls=":", lw=1, label=r"condensation, $\alpha_c$")
    span(bound, 1.02 * bound, color="0.85", label="beyond the first-moment bound")


# %%
counts = dict(zip(sizes, instances, strict=True))
grid = [(size, rate) for size in sorted(counts) for rate in sorted(set(rates)) if size / rate <= most_work]
cases = [(reinforce, size, dict(rate=rate), counts[size]) for size, rate in grid]
ramps = {key: each for key, each in zip(grid, mean_reaches(cases, "ramps"), strict=True) if each}
rows = [(size, rate, each.value, each.error) for (size, rate), each in ramps.items()]
table = pd.DataFrame(rows, columns=["n", "rate", "value", "error"]).assign(k=k)

fig, axes = plt.subplots()
for (size, part), marker in zip(table.groupby("n"), itertools.cycle("osD^v")):
    axes.errorbar(1 / part.rate, part.value, part.error, fmt=marker + "-", label=f"$N$ = {size:,}")
mark_landmarks(axes.axhline, axes.axhspan)
axes.set(xscale="log", xlabel="sweeps in the ramp, 1 / rate", ylabel=r"reach in $\alpha$", title=f"$k = {k}$")
axes.set_ylim(top=1.02 * bound)
axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=3)
report.figure(
    fig,
    "copies-reinforcement-reach",
    table,
    caption="The density up to which one run of reinforce finds a solution, against the length of its ramp, with "
    "standard errors over instances. The lines are the thresholds of one copy.",
)

# %%
slowest = table.loc[table.groupby("n").rate.idxmin()]
listed = "; ".join(
    f"{ramps[row.n, row.rate]} at $N$ = {row.n:,}, in about {round(1 / row.rate, -1):,.0f} sweeps"
    for row in slowest.itertuples()
)
report.finding(
    "reinforcement-reach",
    rf"At $k = {k}$, where one copy clusters at $\alpha = {clustering.value:.2f}$ and condenses at {condensation.value:.2f}, "
    f"a single ramp of infinitely many copies finds solutions up to {listed}.",
)

# %% [markdown]
# Passing $\alpha_d$ contradicts nothing. That threshold is where *sampling* solutions uniformly becomes hard, and the coupled
# copies don't try to: the fields favour regions in which solutions lie close together. Nor is a reach at finite $N$ and rate a
# threshold. It moves with both, and we don't extrapolate it.
#
# ## Every solver on one axis
#
# `solve` adds two things to `reinforce`. It starts with the least effort that may do, and then doubles the length of its ramps, so an
# easy instance takes little time. And it hands each near miss to a local search, after Selman, Kautz and Cohen, *Noise Strategies for Improving Local
# Search* (1994), since a ramp that fails often leaves only a few hyperedges violated.
#
# Below, each solver runs at its defaults, as a user would call it, so they don't do equal work.
# [08_solvers](08_solvers.ipynb) compares one and several copies at equal work, with a schedule tuned for each.

# %%
one, two = dict(model=Model(k, copies=1)), dict(model=Model(k, 2, gamma))
entrants = {
    "anneal, one copy": (anneal, one),
    "anneal, two copies": (anneal, two),
    "decimate, one copy": (decimate, one),
    "decimate, two copies": (decimate, two),
    "reinforce": (reinforce, {}),
    "solve": (solve, {}),
}
cases = [(solver, n, options, compared) for solver, options in entrants.values()]
reaches = {name: each for name, each in zip(entrants, mean_reaches(cases, "solvers"), strict=True) if each}
rows = [(name, each.value, each.error) for name, each in reaches.items()]
table = pd.DataFrame(rows, columns=["solver", "value", "error"]).assign(k=k, n=n, gamma=gamma)

fig, axes = plt.subplots()
axes.errorbar(table.value, table.solver, xerr=table.error, fmt="o")
mark_landmarks(axes.axvline, axes.axvspan)
axes.set(xlabel=r"reach in $\alpha$", title=f"$k = {k}$, $N = {n}$", ylim=(-0.6, len(table) - 0.4))
axes.set_xlim(right=1.02 * bound)
axes.legend(loc="upper center", bbox_to_anchor=(0.4, -0.17), ncols=3)
report.figure(
    fig,
    "copies-solvers-reach",
    table,
    caption=f"The density up to which each solver finds a solution at its defaults: the mean of {compared} instances, "
    f"with standard errors. Two copies are coupled at γ = {gamma:g}. The lines are the thresholds of one copy.",
)

# %%
rows = [(name, each, each - clustering) for name, each in reaches.items()]
say(markdown_table(pd.DataFrame(rows, columns=["solver", "reach", r"beyond $\alpha_d$ by"])))
if left_out := [name for name in entrants if name not in reaches]:
    say(f"Left out, since some instance was too hard at every density tried: {'; '.join(left_out)}.")

# %%
listed = "; ".join(
    f"{name}: {each}" for name, each in sorted(reaches.items(), key=lambda item: -item[1].value)
)
report.finding(
    "solvers-reach",
    rf"At their defaults, with $k = {k}$ and $N$ = {n:,}, the solvers reach these $\alpha$. {listed}.",
)
