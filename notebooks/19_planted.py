# %% [markdown]
# # Finding a planted colouring
#
# Hide a colouring, and draw a hypergraph that it satisfies. Given only the hypergraph, **when can the colouring be found, and
# do coupled copies help annealing to find it?**
#
# Angelini, Budzynski and Ricci-Tersenghi leave this question open at the end of *Interacting Copies of Random Constraint
# Satisfaction Problems* (arXiv:2504.15158). It comes from Angelini and Ricci-Tersenghi, *Limits and performances of algorithms
# based on simulated annealing in solving sparse hard inference problems* (arXiv:2206.04760), who found for graph colouring
# that plain annealing falls short of belief propagation (BP), and that annealing coupled copies does as well as BP.
#
# The first half needs no new theory: the equations of [02_one_step_rsb](02_one_step_rsb.ipynb) turn out to be those of BP on
# a planted instance. The second half is a contest at equal work. At $k = 5$, coupled copies beat a single one there if the
# cooling is slow enough, and still fall short of BP. The default samples are too small to show that; [Results and
# errata](../docs/results.md) has those of the paper profile.

# %%
import itertools
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from replicalab.bicoloring import (
    Hypergraph,
    Model,
    anneal,
    belief_propagation,
    condensation_threshold,
    kesten_stigum,
    overlap_curve,
    overlap_trace,
)
from replicalab.bicoloring.annealing import flips_per_sweep
from replicalab.bicoloring.rsb.population import PopulationSize
from replicalab.checks import Seed, whole
from replicalab.estimates import Estimate, batch_mean, sample_mean
from replicalab.notebook import markdown_table, say, start
from replicalab.sweeps import sweep

SmallArity = Annotated[int, whole(3, 7)]
Copies = Annotated[int, whole(2, 6)]
Size = Annotated[int, whole(200, 10**6)]
Count = Annotated[int, whole(2, 1000)]
Work = Annotated[int, whole(100, 10**7)]

# %% tags=["parameters"]
k: SmallArity = 5  # vertices in a hyperedge
population: PopulationSize = 5_000  # members, for the theory
n: Size = 2_000  # vertices, for BP
instances: Count = 3  # for BP, at each density
copies: list[Copies] = [2, 4]  # numbers of coupled copies to anneal, besides one
anneal_n: Size = 400  # vertices, for annealing; four times as many are tried too
work: Work = 400  # flips offered to each vertex, summed over the copies; four times as many are tried too
lists: Count = 4  # instances behind each of annealing's thresholds
seed: Seed = 0  # root of every random stream
out_dir: Path = Path("out")  # where figures are written

# %% tags=["checks"]
report = start("19_planted", globals())
model = Model(k, copies=1)

# %% [markdown]
# ## The posterior is the uniform measure
#
# Draw the hidden spins $\tau$ at random, and then each hyperedge uniformly among those that $\tau$ doesn't leave monochromatic.
# Every balanced $\tau$ allows the same number of hyperedges, so a graph $G$ is equally likely under each $\tau$ that solves it.
# By Bayes' rule,
#
# $$
# P(\tau \mid G) \propto \prod_a \omega(\tau_{\partial a}) ,
# $$
#
# where $\omega$ is 0 on a monochromatic hyperedge and 1 otherwise. That is the paper's measure for one copy.
# So the hidden colouring is, for all that $G$ can tell, a typical solution. It can
# stand in for a sample $\sigma$ of the posterior in any average, and with $m_i = \langle \sigma_i \rangle$,
#
# $$
# \mathbb{E}[m_i \tau_i] = \mathbb{E}[m_i^2] . \tag{Nishimori}
# $$
#
# On the left is the overlap with the hidden colouring, and on the right that of two samples.
#
# ## BP on a planted instance obeys the equations at x = 1
#
# Seen from a vertex with the hidden spin $\tau_i$, the instance is a tree, and the hidden spins were broadcast down it. A
# hyperedge's other $k - 1$ spins are uniform, except that they are not all equal to $\tau_i$. Each sends a message drawn from the
# law $P_\tau$ that belongs to its own hidden spin. That is word for word the recursion at Parisi parameter $x = 1$, in which
# $\tau$ was a sample of the cluster.
#
# Here is one step, with every magnetisation multiplied by its hidden spin, so that a single law is left.

# %%
rng = np.random.default_rng(seed)


def planted_step(aligned, alpha):
    """New samples of m τ, from old ones."""
    owners = np.repeat(np.arange(len(aligned)), rng.poisson(alpha * k, len(aligned)))
    pattern = rng.integers(2 ** (k - 1) - 1, size=len(owners))  # any but all ones
    relative = 2 * ((pattern[:, None] >> np.arange(k - 1)) & 1) - 1  # +1 if it has the owner's hidden spin
    m = relative * rng.choice(aligned, size=relative.shape)
    if_right, if_wrong = 1 - np.prod((1 + m) / 2, axis=1), 1 - np.prod((1 - m) / 2, axis=1)
    return np.tanh(np.bincount(owners, np.log(if_right / if_wrong), len(aligned)) / 2)


# %% [markdown]
# The two starts of that notebook get a new meaning. HO is BP that is *told* the hidden colouring, and LO is BP that has only
# the faintest hint of it, as a random start has by chance. We check our step against the library's population, and
# (Nishimori) with it.

# %%
CHECK_MEMBERS, CHECK_TOLERANCE = 4_000, 0.02  # several standard errors of such a population
alpha = 1.15 * model.first_moment_bound

aligned = np.full(CHECK_MEMBERS, 0.99)
for _ in range(20):
    aligned = planted_step(aligned, alpha).clip(-1 + 1e-12, 1 - 1e-12)
library = overlap_trace(model, alpha, "HO", CHECK_MEMBERS, 20, seed)[-1]
assert abs(aligned.mean() - library) < CHECK_TOLERANCE
assert abs(aligned.mean() - (aligned**2).mean()) < CHECK_TOLERANCE
say(
    rf"At $\alpha = {alpha:.3g}$ our step gives {aligned.mean():.3f} and {(aligned**2).mean():.3f} for the two sides of "
    f"(Nishimori), and the library {library:.3f}."
)

# %% [markdown]
# ## Impossible, hard and easy
#
# Three densities divide the axis.
#
# - **Condensation, $\alpha_c$.** Below it the hidden colouring's cluster is one among exponentially many alike
#   ([14_complexity](14_complexity.ipynb)), so no method can pick it out: *impossible*. Above it, that cluster outweighs all
#   the rest, and an exhaustive search would find it.
# - **Kesten–Stigum, $\alpha_{\rm KS}$.** Below it a faint hint dies out, and BP finds nothing: *hard*. Above it the hint grows.
# - **The jump, $\alpha_{\rm BP}$.** The hint may grow only to a low overlap, well short of what the informed start holds. That
#   is *partly easy*. Where the low solution ends, BP jumps to the high one: *easy*.
#
# The low solution ends at a maximum of $\alpha$ along the curve of solutions $\alpha(q_1)$. We trace that curve a few times,
# and fit a parabola around the largest $\alpha$ on its low side. If the transition is continuous there is no such maximum,
# and the problem is easy from $\alpha_{\rm KS}$ on.

# %%
CURVES, AROUND = 4, 3  # independent curves, and the points on either side of the maximum


def low_solution_ends(model, population, run, seed):
    curve = overlap_curve(model, population, seed=seed, step=0.15)
    settled = np.isfinite(curve.alpha)
    alphas, overlaps = curve.alpha[settled], curve.overlap[settled]  # from high overlap to low
    rising = np.flatnonzero(np.diff(alphas) > 4 * curve.alpha_error[settled][1:])
    if not len(rising):
        return np.nan
    top = rising[0] + np.argmax(alphas[rising[0] :])
    near = slice(max(top - AROUND, 0), top + AROUND + 1)
    parabola = np.polyfit(overlaps[near], alphas[near], 2)
    return np.polyval(parabola, np.linspace(0, overlaps[near].max(), 1000)).max()


points = [dict(model=model, population=population, run=i) for i in range(CURVES)]
ends = sweep(low_solution_ends, points, seed=seed, label="curves")
(condensation,) = sweep(condensation_threshold, [dict(model=model)], seed=seed)
instability = kesten_stigum(model)

has_jump = np.isfinite(ends).all() and np.mean(ends) > instability.value
easy = sample_mean(ends) if has_jump else instability
edges = [0, condensation.value, instability.value, easy.value, np.inf]
PHASES = {"impossible": "0.8", "hard": "C1", "partly easy": "C4", "easy": "C2"}
phases = {
    name: span
    for name, span in zip(PHASES, itertools.pairwise(edges), strict=True)
    if span[1] > span[0] + 3 * condensation.error
}

text = rf"At $k = {k}$, finding a planted colouring is impossible below $\alpha$ = {Estimate(condensation.value, condensation.error)}. "
text += rf"BP first gets an overlap with it at $\alpha = {instability.value:.4g}$"
text += f", and jumps to the overlap of an informed start at about {easy.value:.4g}." if has_jump else "."
report.finding("planted-phases", text)

# %% [markdown]
# ## Theory against instances
#
# We run BP on planted instances from a nearly flat start and from the hidden colouring, and measure
# $|\sum_i m_i \tau_i| / N$. The absolute value is needed because flipping all spins gives an equally good answer.

# %%
SWEEPS, SETTLED = 300, 100  # in all, and the last ones, over which the theory is averaged
DENSITIES = 13
STARTS = {"LO": "uninformed", "HO": "informed"}


def bp_overlaps(n, k, alpha, run, seed):
    """From the two STARTS."""
    graph, hidden = Hypergraph.planted(n, k, alpha, seed)
    told = 1e-3 + (hidden[:, None] == [-1, 1])
    runs = [
        belief_propagation(Model(k, 1), graph, SWEEPS, seed + 1, start=first, tolerance=1e-4)
        for first in ("weak", told)
    ]
    return [abs(hidden @ each.marginals @ [-1, 1]) / n for each in runs]


def theory(model, alpha, start, population, seed):
    return batch_mean(overlap_trace(model, alpha, start, population, SWEEPS, seed)[-SETTLED:], 5)


alphas = np.linspace(0.83 * condensation.value, 1.13 * easy.value, DENSITIES).round(2)
rows = []
points = [dict(n=n, k=k, alpha=alpha, run=i) for alpha in alphas for i in range(instances)]
found = np.reshape(sweep(bp_overlaps, points, seed=seed, label="BP"), (len(alphas), instances, len(STARTS)))
for column, name in enumerate(STARTS):
    points = [dict(model=model, alpha=alpha, start=name, population=population) for alpha in alphas]
    predicted = sweep(theory, points, seed=seed, label=f"theory from {name}")
    for alpha, measured, expected in zip(alphas, found[:, :, column], predicted, strict=True):
        mean = sample_mean(measured)
        rows += [
            ("BP", n, name, alpha, mean.value, mean.error),
            ("theory", population, name, alpha, expected.value, expected.error),
        ]
table = pd.DataFrame(rows, columns=["method", "size", "start", "alpha", "value", "error"]).assign(k=k)

# %%
JUMP = 0.35  # a rise between neighbouring points, across which no line is drawn


def shade_phases(span, limits):
    for name, (low, high) in phases.items():
        span(max(low, limits[0]), min(high, limits[1]), color=PHASES[name], alpha=0.2, lw=0, label=name)


fig, axes = plt.subplots(figsize=(7.5, 4.2))
limits = 0.98 * alphas[0], 1.02 * alphas[-1]
shade_phases(axes.axvspan, limits)
for (name, word), colour, marker in zip(STARTS.items(), ("C0", "k"), "os", strict=True):
    curve, runs = (table[(table.start == name) & (table.method == method)] for method in ("theory", "BP"))
    for piece, part in curve.groupby((curve.value.diff() > JUMP).cumsum()):
        label = None if piece else f"theory, {name}"
        axes.errorbar(part.alpha, part.value, part.error, fmt=".-", lw=1, ms=3, color=colour, label=label)
    size = 9 if name == "HO" else 5
    axes.errorbar(
        runs.alpha, runs.value, runs.error, fmt=marker, ms=size, color=colour, mfc="none", label=f"BP, {word}"
    )
axes.set(
    xlabel=r"$\alpha$",
    ylabel="overlap with the hidden colouring",
    xlim=limits,
    title=f"$k = {k}$, $N$ = {n:,}",
)
fig.legend(loc="outside right center")
report.figure(
    fig,
    "planted-overlap",
    table,
    caption=f"BP's overlap with a planted colouring, from an uninformed and an informed start (the mean of {instances} "
    "instances, with standard errors), beside the equations at x = 1 from LO and HO. Near a jump, finite instances fall on either side.",
)

# %% [markdown]
# ## Annealing, alone and coupled
#
# A chain at the temperature $T$ feels a hyperedge with the hardness $c = 1 - e^{-1/T}$, and passes a small magnetisation
# through it with the factor $\theta(c) = c / (2^{k-1} - c)$ ([15_temperature](15_temperature.ipynb)). The hidden spins of a
# hyperedge are correlated by $\theta(1)$. So a faint overlap with them grows, in one copy, once $T$ is below the $T_*$ at which
#
# $$
# \alpha k (k - 1) \, \theta(c) \, \theta(1) = 1 .
# $$
#
# Random directions grow too, but only from $\alpha k (k-1) \, \theta(c)^2 = 1$, at a lower temperature, where the chain freezes
# in whatever state it has reached. It must find the colouring between the two, which is far hotter than `anneal`'s default.
# So we cool from some multiple of $T_*$, the *heat*, to half of that. A run succeeds if it ends with an overlap above 3/4.
#
# Each contestant gets the same work, and a heat and a coupling of its own. We choose those by the mean overlap on a few
# instances that are not used again.

# %%
HEATS, GAMMAS = [1.0, 1.3, 1.7, 2.2], [0.1, 0.2, 0.4, 0.7]
TUNING_DENSITIES = [1.05, 1.1, 1.15, 1.2, 1.3, 1.4]  # of BP's threshold
RECOVERED = 0.75
HARDEST = 0.95  # c, at densities so low that T_* is nearly zero or doesn't exist


def signal_temperature(k, alpha):
    theta = (2 ** (k - 1) - 1) / (alpha * k * (k - 1))
    return -1 / np.log(1 - min(2 ** (k - 1) * theta / (1 + theta), HARDEST))


def final_overlap(model, heat, work, graph, hidden, seed):
    hot = heat * signal_temperature(model.k, graph.m / graph.n)
    colouring = anneal(model, graph, work // flips_per_sweep(model), seed, hot=hot, cold=hot / 2)
    return abs(colouring.assignment @ hidden) / graph.n


def tuning_score(model, heat, work, n, alphas, root):
    """All candidates meet the same instances."""
    planted = [Hypergraph.planted(n, model.k, alpha, root + i) for i, alpha in enumerate(alphas)]
    return np.mean([final_overlap(model, heat, work, *each, root) for each in planted])


scale = round(easy.value, 1)
candidates = [(model, heat) for heat in HEATS]
candidates += [(Model(k, y, gamma), heat) for y in sorted(set(copies)) for gamma in GAMMAS for heat in HEATS]
common = dict(work=4 * work, n=anneal_n, alphas=[scale * each for each in TUNING_DENSITIES], root=seed)
scores = sweep(tuning_score, [dict(model=m, heat=heat, **common) for m, heat in candidates], label="tuning")

ranked = sorted(zip(scores, candidates, strict=True), key=lambda pair: pair[0])
tuned = {each.copies: (each, heat) for _, (each, heat) in ranked}  # the best comes last, and stays
rows = [(y, f"{each.gamma:g}", f"{heat:.2g}") for y, (each, heat) in sorted(tuned.items())]
say(markdown_table(pd.DataFrame(rows, columns=["copies", r"$\gamma$", "heat"])))

# %% [markdown]
# Now fresh instances. Here a denser one is easier, so we take a long planted list of hyperedges, and find by halving how many
# of them a contestant needs. The mean over lists is its threshold. BP runs on the same lists, since at these sizes its own
# threshold is not yet that of the theory.

# %%
HALVINGS, DENSEST = 5, 2.0  # and the top of the interval, as a multiple of BP's threshold


def needed(contestant, work, n, k, top, root, run):
    """The density at which `contestant` recovers the colouring of one list: `top` if it never does."""
    rng = np.random.default_rng([root, n, run])
    graph_seed, seed = rng.integers(2**32, size=2)
    densest, hidden = Hypergraph.planted(n, k, top, graph_seed)
    low, high = top * rng.uniform(0.35, 0.45), top  # at random, so that rounding averages out
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        graph = Hypergraph(n, densest.edges[: round(middle * n)])
        if contestant == "BP":
            beliefs = belief_propagation(Model(k, 1), graph, SWEEPS, seed, start="weak", tolerance=1e-4)
            overlap = abs(hidden @ np.sign(beliefs.marginals @ [-1, 1])) / n
        else:
            overlap = final_overlap(*contestant, work, graph, hidden, seed)
        low, high = (low, middle) if overlap > RECOVERED else (middle, high)
    return (low + high) / 2 if high < top else top


settings = [(anneal_n, work), (anneal_n, 4 * work), (4 * anneal_n, work), (4 * anneal_n, 4 * work)]
cases = [(size, effort, y) for size, effort in settings for y in sorted(tuned)]
cases += [(size, 0, "BP") for size in (anneal_n, 4 * anneal_n)]
top = DENSEST * scale
points = [
    dict(contestant=tuned.get(who, "BP"), work=effort, n=size, k=k, top=top, root=seed, run=i)
    for size, effort, who in cases
    for i in range(lists)
]
densities = dict(zip(cases, np.reshape(sweep(needed, points, label="thresholds"), (-1, lists)), strict=True))
if never := sum((each == top).sum() for each in densities.values()):
    say(
        rf"{never} searches never succeeded. They count as $\alpha = {top:g}$, which flatters their contestants."
    )

# %%
rows = [
    (str(who), size, effort, *vars(sample_mean(each)).values())
    for (size, effort, who), each in densities.items()
]
table = pd.DataFrame(rows, columns=["contestant", "n", "work", "value", "error"]).assign(k=k)

fig, panels = plt.subplots(1, 2, sharey=True, figsize=(9, 4.2))
limits = 0.95 * min(condensation.value, table.value.min()), 1.08 * table.value.max()
for axes, (size, part) in zip(panels, table.groupby("n"), strict=True):
    shade_phases(axes.axhspan, limits)
    bp, runs = part[part.contestant == "BP"].iloc[0], part[part.contestant != "BP"]
    for (effort, curve), marker in zip(runs.groupby("work"), "os", strict=True):
        label = f"annealing, {effort:,} flips"
        axes.errorbar(curve.contestant, curve.value, curve.error, fmt=marker + "-", label=label)
    axes.errorbar(["BP"], bp.value, bp.error, fmt="kD", label="BP")
    axes.set(xlabel="copies", title=f"$k = {k}$, $N$ = {size:,}", ylim=limits)
panels[0].set_ylabel(r"$\alpha$ needed to find the colouring")
fig.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
report.figure(
    fig,
    "planted-annealing",
    table,
    caption=f"The density from which annealing finds a planted colouring, against the number of coupled copies at equal "
    f"work, and that of BP on the same instances. Lower is better. Each is the mean of {lists} instances, with its standard error.",
)

# %% [markdown]
# All contestants met the same lists, so we compare them list by list. To name no winner after the fact, we judge the largest
# number of copies, at the larger size and work.

# %%
size, effort = settings[-1]
most = max(tuned)
alone, coupled, bp = densities[size, effort, 1], densities[size, effort, most], densities[size, 0, "BP"]
gain, gap = sample_mean(alone - coupled), sample_mean(coupled - bp)


def verdict(difference, if_positive, if_negative):
    as_sure_as_three_errors = stats.t.ppf(stats.norm.cdf(3), lists - 1)  # few lists leave the error uncertain
    if abs(difference.value) <= as_sure_as_three_errors * difference.error:
        return "which these instances cannot tell from none"
    return if_positive if difference.value > 0 else if_negative


report.finding(
    "planted-annealing",
    rf"At $k = {k}$, $N$ = {size:,} and {effort:,} flips a vertex, annealing finds a planted colouring from $\alpha$ = "
    f"{sample_mean(alone)} with one copy, and from {sample_mean(coupled)} with {most} coupled ones. On the same instances BP "
    f"does so from {sample_mean(bp)}. The copies' gain over one is {gain}, {verdict(gain, 'which is significant', 'a significant loss')}. "
    f"Their gap to BP is {gap}, {verdict(gap, 'so they fall short of it', 'so they beat it')}.",
)
