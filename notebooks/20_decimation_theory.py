# %% [markdown]
# # The theory of decimation
#
# Decimation turns belief propagation (BP) into a solver: fix a vertex, run BP again, and repeat. In
# [08_solvers](08_solvers.ipynb), coupling does not help it, and three copies do far worse than one. **Does the cavity method explain why?**
#
# Only in part. It describes one kind of decimation, *in random order, with each value drawn from its marginal*. That can be
# trusted up to a density $\alpha_*$, from which the overlap jumps on the way. For $k = 5$, none of the couplings that we try
# lowers $\alpha_*$. Intermediate ones bring in an earlier obstacle, the Kesten–Stigum instability, beyond which BP's
# marginals are wrong from the first step. But the *greedy* decimation of notebook 08 works well past both thresholds, with
# or without coupling, so neither is what stops it.
#
# The paper is Angelini, Budzynski and Ricci-Tersenghi, *Interacting Copies of Random Constraint Satisfaction Problems*
# (arXiv:2504.15158), which leaves this analysis to future work. For one copy of $k$-satisfiability it is due to Montanari,
# Ricci-Tersenghi and Semerjian, *Solving Constraint Satisfaction Problems through Belief Propagation-guided decimation*
# (arXiv:0709.1667), and to Ricci-Tersenghi and Semerjian, *On the cavity method for decimated random constraint satisfaction
# problems and the analysis of belief propagation guided decimation algorithms* (arXiv:0904.3395).

# %%
import itertools
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.integrate import simpson
from scipy.special import entr

from replicalab.bicoloring import (
    Hypergraph,
    Model,
    Unresolved,
    belief_propagation,
    decimate,
    jump_threshold,
    overlap_trace,
    random_decimation,
    replica_symmetric,
    residual_entropy,
    revealed_fraction,
    stability_profile,
)
from replicalab.checks import Seed, real, whole
from replicalab.estimates import Estimate, batch_mean, binomial, sample_mean
from replicalab.notebook import markdown_table, say, start
from replicalab.sweeps import sweep

SmallArity = Annotated[int, whole(4, 7)]
Attraction = Annotated[float, real(0, 100)]
Members = Annotated[int, whole(5_000, 2_000_000)]
Size = Annotated[int, whole(200, 20_000)]
Count = Annotated[int, whole(3, 1000)]

# %% tags=["parameters"]
k: SmallArity = 5  # vertices in a hyperedge
curve_gammas: list[Attraction] = [0.2, 0.5]  # couplings at which curves are drawn and decimation is run
gammas: list[Attraction] = [0.3, 0.5]  # couplings at which the first jump is found
curve_population: Members = 5_000  # members behind each point of a curve
population: Members = 8_000  # members in the search for the first jump
n: Size = 600  # vertices of the instances laid over the curves
instances: Count = 3  # how many of those, for each curve
success_n: Size = 300  # vertices of the instances on which successes are counted
trials: Count = 6  # how many of those, at each density
map_steps: Count = 10  # couplings behind the outline of the unstable region
seed: Seed = 0  # root of every random stream
out_dir: Path = Path("out")  # where figures are written

# %% tags=["checks"]
report = start("20_decimation_theory", globals())
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Ideal decimation reveals a solution
#
# The super-spin $X_i = (\sigma_i^1, \dots, \sigma_i^y)$ holds a vertex's spins in the $y$ copies, and $\mu$ is the paper's measure
# on colourings. Number the vertices in a random order. By the chain rule,
#
# $$
# \mu(X_1, \dots, X_N) = \prod_i \mu(X_i \mid X_1, \dots, X_{i-1}) . \tag{1}
# $$
#
# So if we draw each $X_i$ from its *exact* marginal, given the earlier ones, we end with a sample of $\mu$. We might as well draw
# that sample first, call it *planted*, and reveal it vertex by vertex. When a fraction $\theta$ is fixed, ideal decimation faces a
# planted colouring that is known on a random set $U$ of that density. Nothing else of its history matters.
#
# This is what limits the theory. Greedy decimation picks the most biased vertex and gives it the likelier value. Then $U$ is
# not random, and the values are not a sample of $\mu$.
#
# Two numbers tell how far the process has come. One is the overlap $q_1$, the mean squared magnetisation of a spin given
# $X_U$, in which a fixed spin counts 1. The other is the *residual entropy* $\omega = H(\underline X \mid X_U) / N$, where $H$ is
# Shannon's. Revealing one more vertex $i$ takes away exactly the entropy of its marginal. So if each vertex is in $U$
# with the chance $\theta$,
#
# $$
# \frac{d \omega}{d \theta} = - h(\theta), \qquad h = \frac1N \sum_i \mathbb{E} \, H(X_i \mid X_{U \setminus i}) . \tag{2}
# $$
#
# That holds on any hypergraph. Here are two coupled copies on a small one with loops, and every possible $U$.

# %%
pair, edges, size = Model(3, 2, 0.7), np.array([[0, 1, 2], [1, 2, 3], [0, 3, 4]]), 5
X = np.indices([4] * size).reshape(size, -1).T  # (configurations, vertices)
X = X[(np.abs(pair.spins[X][:, edges].sum(axis=2)) < 3).all(axis=(1, 2))]
mu = np.exp(pair.log_coupling[X].sum(axis=1))
mu /= mu.sum()
subsets = np.array(list(itertools.product([False, True], repeat=size)))


def marginal_entropy(i, U):
    """H(X_i | X_U), from the joint law of the revealed values and X_i."""
    joint = np.zeros((4**size, 4))
    np.add.at(joint, (X[:, U] @ 4 ** np.arange(U.sum()), X[:, i]), mu)
    return entr(joint).sum() - entr(joint.sum(axis=1)).sum()


def over_subsets(values, theta):
    return np.where(subsets, theta, 1 - theta).prod(axis=1) @ values / size


left = [entr(mu).sum() - entr(np.bincount(X[:, U] @ 4 ** np.arange(U.sum()), mu)).sum() for U in subsets]
marginals = [sum(marginal_entropy(i, U & (np.arange(size) != i)) for i in range(size)) for U in subsets]
slope = (over_subsets(left, 0.3001) - over_subsets(left, 0.2999)) / 0.0002
np.testing.assert_allclose(slope, -over_subsets(marginals, 0.3), rtol=1e-6)
say(rf"At $\theta = 0.3$, $d\omega/d\theta = {slope:.6f}$ and $h = {over_subsets(marginals, 0.3):.6f}$.")

# %% [markdown]
# ## The cavity equations
#
# A large random hypergraph looks like a tree from any vertex. On a tree, a sample of $\mu$ can be drawn from the root outwards,
# and BP carries what is known of it back in. Those are the equations at $x = 1$ of [02_one_step_rsb](02_one_step_rsb.ipynb), in
# which only distant leaves are known. Now any vertex may be, so a vertex with the planted super-spin $X$ sends
#
# $$
# \eta(X') = \begin{cases} \delta(X', X) & \text{with the chance } \theta, \\
# \phi(X') \prod_a \psi_a(X') / z & \text{otherwise.} \end{cases} \tag{3}
# $$
#
# Here $\phi$ is the weight of the coupling, and $\psi_a(X')$ the chance that the hyperedge $a$ is satisfied in every copy, if its other
# vertices are drawn from their messages. Decimation raises $\theta$ from 0 and knows nothing else, so it follows the solution reached
# from the low-overlap (LO) start. The high-overlap (HO) start stands for a BP that has been told the planted colouring.
#
# For one copy a message is a magnetisation $m$, and we may plant $+$ at the root. A site then has hyperedges whose inputs are
# members of either sign, at the rate $\alpha k \, \psi(+) / (1 - 2^{1-k})$.


# %%
def next_members(m, k, alpha, theta):
    owner = np.repeat(np.arange(len(m)), rng.poisson(alpha * k / (1 - 2.0 ** (1 - k)), len(m)))
    inputs = rng.choice(np.append(m, -m), (k - 1, owner.size))
    psi = 1 - np.prod([(1 - inputs) / 2, (1 + inputs) / 2], axis=1)  # ψ(-) and ψ(+)
    kept = rng.random(owner.size) < psi[1]
    log_minus, log_plus = np.log(psi[:, kept] + 1e-300)
    unrevealed = np.tanh(np.bincount(owner[kept], log_plus - log_minus, len(m)) / 2)
    return np.where(rng.random(len(m)) < theta, 1, unrevealed)


# %% [markdown]
# The entropy needs no new work. Call a *cluster* all the colourings that agree on $U$. Then the complexity $\Sigma$ of
# [14_complexity](14_complexity.ipynb), which was checked there on just such clusters, is $H(X_U) / N$. What is left is
#
# $$
# \omega = \frac1N H(\underline X) - \Sigma, \qquad \frac1N H(\underline X) = \frac1N \ln Z - \mathbb{E} \ln \phi(X) , \tag{4}
# $$
#
# with the replica-symmetric (RS) value of $\ln Z$. We compare the NumPy version of (3) with the library, and with BP on a large
# planted instance whose colouring we reveal. For one copy, that is a sample of $\mu$ on a random instance.

# %%
m, overlaps = np.zeros(1_000), []
for _ in range(220):
    m = next_members(m, 5, 8.0, 0.1)
    overlaps.append(np.mean(m**2))
plain = batch_mean(overlaps[20:], 10)
library = residual_entropy(Model(5, 1), 8.0, 0.1, seed=seed)

graph, planted = Hypergraph.planted(30_000, 5, 8.0, seed)
beliefs = belief_propagation(Model(5, 1), graph, pinned=planted * (np.arange(graph.n) < 0.1 * graph.n))
on_instance = np.mean(np.diff(beliefs.marginals) ** 2)

assert abs(plain.value - library.overlap.value) < 6 * plain.error
assert abs(on_instance - library.overlap.value) < 0.02 and abs(beliefs.entropy - library.value) < 0.003
rows = [
    ("NumPy", plain, ""),
    ("`residual_entropy`", library.overlap, Estimate(library.value, library.error)),
    (f"one instance of {graph.n:,} vertices", f"{on_instance:.3f}", f"{beliefs.entropy:.4f}"),
]
columns = [r"one copy, $k = 5$, $\alpha = 8$, $\theta = 0.1$", "$q_1$", r"$\omega$"]
say(markdown_table(pd.DataFrame(rows, columns=columns)))

# %% [markdown]
# ## A scale for the density
#
# One part of (3) can be solved by hand. A spin is *frozen* if it is fixed, or if some hyperedge has all its other spins frozen in one colour.
# In one copy, $\alpha k / (2^{k-1} - 1)$ of a site's hyperedges have all their other spins opposite to it, on average. So the frozen
# fraction $f$ obeys
#
# $$
# 1 - f = (1 - \theta) \exp \Big( - \frac{\alpha k f^{k-1}}{2^{k-1} - 1} \Big) . \tag{5}
# $$
#
# Solve this for $\theta(f)$. Its slope first touches 0 at $f = (k-2)/(k-1)$, at the density
#
# $$
# \alpha_+ = \frac{2^{k-1} - 1}{k} \Big( \frac{k-1}{k-2} \Big)^{k-2} . \tag{6}
# $$
#
# Beyond it, one more fixed spin can set off an avalanche of forced ones. That does no harm while the marginals are right, but
# it will show up any earlier mistake. We choose our densities as multiples of $\alpha_+$.

# %%
alpha_plus = (2 ** (k - 1) - 1) / k * ((k - 1) / (k - 2)) ** (k - 2)
frozen = np.linspace(0, 1, 2001)


def theta_of_frozen(alpha):
    return 1 - (1 - frozen) * np.exp(alpha * k * frozen ** (k - 1) / (2 ** (k - 1) - 1))


assert (
    np.diff(theta_of_frozen(0.999 * alpha_plus)).min()
    > 0
    > np.diff(theta_of_frozen(1.001 * alpha_plus)).min()
)

# %% [markdown]
# ## The curves
#
# At a given $\theta$, a steep rise of $q_1$ and a jump look alike, and the iteration is slow at both. So we turn the question
# round, as in (5). If a sweep leaves the overlap $u$ at the sites that are not revealed, then revealing
#
# $$
# \theta = \frac{q_1 - u}{1 - u} \tag{7}
# $$
#
# brings it back to a chosen $q_1$. `revealed_fraction` does that after every sweep, and so finds $\theta(q_1)$, unstable solutions
# included. **The overlap jumps if and only if $\theta(q_1)$ falls somewhere.**

# %%
models = [Model(k, 1), *(Model(k, 2, g) for g in sorted(set(curve_gammas)))]
alphas = [round(multiple * alpha_plus, 1) for multiple in (1, 1.125, 1.24)]
cases = list(itertools.product(models, alphas))
held = np.append(np.arange(1, 18) / 20, [0.875, 0.9, 0.925, 0.95])
thetas = np.append(np.arange(11) / 50, [0.25, 0.3, 0.4, 0.5])

points = [
    dict(model=model, alpha=alpha, overlap=q, population=curve_population, sweeps=64)
    for (model, alpha), q in itertools.product(cases, held)
]
found = sweep(revealed_fraction, points, seed=seed, label="overlap")
found = np.reshape([(each.value, each.error) for each in found], (len(cases), len(held), 2))
curves = {
    case: pd.DataFrame(dict(overlap=held, value=values, error=errors)).dropna().reset_index(drop=True)
    for case, (values, errors) in zip(cases, found.swapaxes(1, 2), strict=True)
}


def fall_of(curve):
    """The rows from the top of the deepest fall of θ to its bottom, if that is three errors deep."""
    bottom = (curve.value.cummax() - curve.value).idxmax()
    top = curve.value.loc[:bottom].idxmax()
    deep = curve.value[top] - curve.value[bottom] > 3 * np.hypot(curve.error[top], curve.error[bottom])
    return curve.loc[top:bottom] if deep else curve.iloc[:0]


falls = {case: fall_of(curve) for case, curve in curves.items()}

# %% [markdown]
# The entropy we take at given $\theta$ from the LO start, and from the HO start too wherever the curve falls.

# %%
points = [
    dict(model=model, alpha=alpha, revealed=theta, start=begin, population=curve_population, sweeps=64)
    for (model, alpha), theta, begin in itertools.product(cases, thetas, ["LO", "HO"])
    if begin == "LO" or falls[model, alpha].value.min() < theta < falls[model, alpha].value.max()
]
solutions = {case: {} for case in cases}  # for each, by the side of the jump and by θ
for point, each in zip(points, sweep(residual_entropy, points, seed=seed, label="entropy"), strict=True):
    case = point["model"], point["alpha"]
    if not isinstance(each, Unresolved):
        side = "high" if each.overlap.value > falls[case].overlap.mean() else "low"
        solutions[case].setdefault(side, {}).setdefault(point["revealed"], each)

# %% [markdown]
# Equations (2) and (4) are two independent ways to $\omega$: one integrates the entropy of the marginals, and the other is Bethe's
# formula. We compare them at the lowest density, from $\theta = 0$ to 0.2.


# %%
def name_of(model):
    return "one copy" if model.copies == 1 else f"two copies, γ = {model.gamma:g}"


rows = []
for model in models:
    along = [solutions[model, alphas[0]]["low"].get(theta) for theta in thetas[:11]]
    if all(along):
        by_bethe = along[0] - along[-1]
        by_marginals = simpson([each.marginal_entropy.value for each in along], x=thetas[:11])
        assert abs(by_bethe.value - by_marginals) < 6 * by_bethe.error + 0.01 * by_marginals
        rows.append((name_of(model), by_bethe, f"{by_marginals:.4f}"))
say(markdown_table(pd.DataFrame(rows, columns=[r"$\omega(0) - \omega(0.2)$", "by (4)", "by (2)"])))


# %%
def identity(model, alpha):
    return dict(k=k, copies=model.copies, gamma=model.gamma, alpha=alpha)


def entropy_table(case):
    rows = [
        (side, theta, each.value / case[0].copies, each.error / case[0].copies)
        for side, by_theta in solutions[case].items()
        for theta, each in sorted(by_theta.items())
    ]
    return pd.DataFrame(rows, columns=["side", "theta", "value", "error"])


def draw_theory(densities, marker):
    """A column for each model, with q1 above and ω below."""
    fig, grid = plt.subplots(2, len(models), figsize=(3.5 * len(models), 6.4), sharex=True, sharey="row")
    for model, (upper, lower) in zip(models, grid.T, strict=True):
        for alpha in densities:
            curve, fall = curves[model, alpha], falls[model, alpha]
            style = dict(color=f"C{alphas.index(alpha)}", marker=marker, capsize=0)
            stable = curve.assign(value=curve.value.mask(curve.index.isin(fall.index[1:-1])))
            stable = stable.reindex(sorted([*curve.index, *(fall.index[:1] + 0.5)]))  # a gap in the line
            label = rf"$\alpha = {alpha:g}$" + (", RS unstable" if unstable(model, alpha) else "")
            upper.errorbar(stable.value, stable.overlap, xerr=stable.error, label=label, **style)
            upper.errorbar(fall.value, fall.overlap, xerr=fall.error, ls=":", **style)
            for _, part in entropy_table((model, alpha)).groupby("side"):
                lower.errorbar(part.theta, part.value, part.error, **style)
        upper.set(title=name_of(model), ylim=(0, 1))
        upper.legend(loc="lower right")
        lower.set(xlabel=r"$\theta$", xlim=(0, thetas[-1] + 0.01))
    grid[0, 0].set_ylabel("$q_1$")
    grid[1, 0].set_ylabel(r"$\omega / y$")
    return fig, grid


def unstable(model, alpha):
    return replica_symmetric(model, alpha).stability > 1


fig, _ = draw_theory(alphas, ".")
parts = [
    curves[case].rename(columns={"overlap": "at"}).assign(quantity="theta at q1", **identity(*case))
    for case in cases
]
for case in cases:
    part = entropy_table(case).rename(columns={"theta": "at", "side": "quantity"})
    parts.append(part.assign(quantity="entropy at theta, " + part.quantity + " side", **identity(*case)))
report.figure(
    fig,
    "decimation-curves",
    pd.concat(parts),
    caption=f"The overlap q1 and the residual entropy per copy against the fraction θ of revealed vertices, at k = {k}. "
    "Dotted stretches are unstable solutions: decimation comes along the lower branch, and jumps where that ends.",
)

# %% [markdown]
# Where a curve folds back, two stable solutions share a range of $\theta$, and their entropies cross within it. The larger one is the
# truth. Before the crossing, the colourings that are left form many clusters, but BP's marginals are still right. After it they have
# *condensed* on a few, which BP can't see from the lower branch. It then draws from the wrong marginals, and (1) no longer holds.

# %%
rows = [
    (name_of(model), alpha, theta, low - sides["high"][theta])
    for (model, alpha), sides in solutions.items()
    for theta, low in sides.get("low", {}).items()
    if theta in sides.get("high", {})
]
columns = ["model", r"$\alpha$", r"$\theta$", r"$\omega$ on the lower branch, less that on the upper"]
say(
    markdown_table(pd.DataFrame(rows, columns=columns)) if rows else "No point of the grid has two solutions."
)

# %% [markdown]
# ## Where the jump first appears
#
# The first jump is born at the density $\alpha_*$ at which the least slope of $\theta(q_1)$ reaches 0. `jump_threshold` steps up in
# $\alpha$ until it sees a fall, and fits a surface around that place.
#
# All of this stands on the RS solution at $\theta = 0$. Beyond the Kesten–Stigum threshold $\alpha_{\rm KS}$ that is unstable, and the
# measure has condensed before anything is fixed ([14_complexity](14_complexity.ipynb)). The equations still have solutions
# there, whose $q_1$ doesn't go to 0 with $\theta$, but they are those of a tree and not of a random instance.

# %%
couplings = sorted(set(gammas))
points = [
    dict(model=model, population=population) for model in [models[0], *(Model(k, 2, g) for g in couplings)]
]
single, *coupled = sweep(jump_threshold, points, seed=seed, label="first jump")
jumps = dict(zip(couplings, coupled, strict=True))
placed = {g: jump for g, jump in jumps.items() if not isinstance(jump, Unresolved)}
sound = {g: not unstable(Model(k, 2, g), jump.value) for g, jump in placed.items()}

rows = []
for point, jump in zip(points, [single, *coupled], strict=True):
    if isinstance(jump, Unresolved):
        say(f"For {name_of(point['model'])}, $\\alpha_*$ is {jump}.")
    else:
        state = "unstable" if unstable(point["model"], jump.value) else "stable"
        rows.append((name_of(point["model"]), jump, f"{jump.revealed:.2f}", f"{jump.overlap:.2f}", state))
say(markdown_table(pd.DataFrame(rows, columns=["model", r"$\alpha_*$", r"$\theta$", "$q_1$", "RS solution"])))

# %% [markdown]
# A second look uses no fit. A little below one copy's $\alpha_*$, the two starts must agree at every $\theta$. A little above,
# there must be some $\theta$ at which they don't.


# %%
def gap_between_starts(model, alpha, revealed, seed):
    high, low = (
        overlap_trace(model, alpha, start, 20_000, 200, seed, revealed=revealed) for start in ("HO", "LO")
    )
    return np.mean(high[-50:] - low[-50:])


if not isinstance(single, Unresolved):
    widest = []
    for alpha in 0.97 * single.value, 1.03 * single.value:
        middle = revealed_fraction(models[0], alpha, single.overlap, seed=seed).value  # where q1 is steepest
        points = [dict(model=models[0], alpha=alpha, revealed=middle + step) for step in (-0.003, 0, 0.003)]
        widest.append(max(sweep(gap_between_starts, points, seed=seed, label="two starts")))
    assert widest[0] < 0.05 < widest[1]
    say(
        f"Around the steepest place, the starts end at most {abs(widest[0]):.3f} apart in $q_1$ at 3% below "
        f"$\\alpha_*$, and up to {widest[1]:.3f} at 3% above."
    )

# %%
map_alphas = np.linspace(0.97 * alpha_plus, 1.3 * alpha_plus, 120)
map_gammas = np.linspace(0, np.sqrt(1.05 * max(*couplings, 0.1)), map_steps) ** 2
points = [dict(model=Model(k, 2, g), alphas=map_alphas) for g in map_gammas]
stability = np.array(sweep(stability_profile, points, label="stability"))

fig, axes = plt.subplots()
axes.contourf(map_gammas, map_alphas, stability.T, [1, np.inf], colors="0.88")
axes.fill_between([], [], color="0.88", label="RS unstable: the theory doesn't apply")
rows = [(k, 2, g, jump.value, jump.error) for g, jump in placed.items()]
if not isinstance(single, Unresolved):
    rows.append((k, 1, 0.0, single.value, single.error))
    axes.axhspan(
        single.value - single.error, single.value + single.error, color="C0", alpha=0.4, label="one copy"
    )
for g, jump in placed.items():
    axes.errorbar(g, jump.value, jump.error, fmt="o", color="C1", mfc="C1" if sound[g] else "white")
axes.plot([], "o", color="C1", label="two copies")
for g in sorted(jumps.keys() - placed.keys()):
    if (least := jumps[g].bracket[0]) > map_alphas[0]:
        axes.plot(g, least, "^", color="C1", mfc="white")
axes.plot([], "^", color="C1", mfc="white", label="unresolved: a lower bound")
axes.set(xlabel=r"$\gamma$", ylabel=r"$\alpha_*$", title=f"The first jump, $k = {k}$")
axes.set_xlim(left=-0.02 * map_gammas[-1])
fig.legend(loc="outside lower center", ncols=2)
report.figure(
    fig,
    "decimation-first-jump",
    pd.DataFrame(rows, columns=["k", "copies", "gamma", "value", "error"]),
    caption=f"The density α_* at which the overlap first jumps during decimation, against the coupling γ, at k = {k}. "
    "In the shaded region the replica-symmetric solution is unstable before anything is fixed.",
)


# %%
def listed(chosen):
    return r"$\gamma$ = " + ", ".join(f"{g:g}" for g in chosen) if chosen else "none of them"


if not isinstance(single, Unresolved):
    shifts = {g: jump - single for g, jump in placed.items()}
    lowered = [g for g, shift in shifts.items() if shift.value < -3 * shift.error]
    raised = [g for g, shift in shifts.items() if shift.value > 3 * shift.error]
    below = np.linspace(0, single.value, 200)
    early = [g for g in couplings if stability_profile(Model(k, 2, g), below).max() > 1]
    unplaced = (
        f" It is unresolved at {listed(sorted(jumps.keys() - placed.keys()))}." if jumps != placed else ""
    )
    report.finding(
        "decimation-jump",
        rf"At $k = {k}$, the overlap of one copy first jumps during decimation in random order at $\alpha_\ast$ = {single}. "
        rf"We tried two copies at {listed(couplings)}. By three standard errors, $\alpha_\ast$ is lower at "
        f"{listed(lowered)}, and higher at {listed(raised)}.{unplaced} "
        rf"The Kesten–Stigum instability comes before one copy's $\alpha_\ast$ at {listed(early)}.",
    )

# %% [markdown]
# ## Runs on instances
#
# `random_decimation` is the real algorithm, with BP's marginals in place of the exact ones, on random instances with nothing planted.
# To save time it fixes a few vertices in a step, and limits the sweeps of BP between steps. It stops at the first contradiction.

# %%
PER_STEP, SWEEPS_PER_STEP = 5, 10


def decimation_run(model, n, alpha, instance, seed, greedy=False):
    graph_seed, run_seed = np.random.default_rng(seed).integers(2**63, size=2)
    graph = Hypergraph.random(n, model.k, alpha, graph_seed)
    if greedy:
        return decimate(model, graph, run_seed, attempts=1)
    return random_decimation(model, graph, run_seed, fraction=PER_STEP / n, max_sweeps=SWEEPS_PER_STEP)


def run_all(densities, n, count, **options):
    """`count` runs for each model and density."""
    chosen = list(itertools.product(models, densities))
    points = [dict(model=m, n=n, alpha=a, instance=i, **options) for m, a in chosen for i in range(count)]
    results = sweep(decimation_run, points, seed=seed, label="decimation")
    return dict(zip(chosen, itertools.batched(results, count, strict=True), strict=True))


def mean_at(runs, quantity, theta):
    """Over the runs that came as far as θ, if there are three."""
    values = [
        np.interp(theta, run.revealed, getattr(run, quantity)) for run in runs if run.revealed[-1] >= theta
    ]
    return sample_mean(values) if len(values) >= 3 else Estimate(np.nan, np.nan)


shown = [alphas[0], alphas[-1]]
runs_of = run_all(shown, n, instances)

# %%
fig, grid = draw_theory(shown, None)
parts = []
for (model, alpha), runs in runs_of.items():
    upper, lower = grid[:, models.index(model)]
    colour = f"C{alphas.index(alpha)}"
    for axes, quantity, per in (upper, "overlap", 1), (lower, "entropy", model.copies):
        means = [mean_at(runs, quantity, theta) for theta in thetas]
        values, errors = np.transpose([(mean.value, mean.error) for mean in means]) / per
        axes.errorbar(thetas, values, errors, fmt="o", color=colour, mfc="white")
        part = pd.DataFrame(dict(quantity=quantity, theta=thetas, value=values, error=errors))
        parts.append(part.dropna().assign(n=n, **identity(model, alpha)))
    ends = [run.contradiction for run in runs if not run.solved]
    upper.plot(ends, np.full(len(ends), 0.98), "x", color=colour)
report.figure(
    fig,
    "decimation-runs",
    pd.concat(parts),
    caption=f"Decimation in random order on {instances} instances of {n:,} vertices at k = {k} (circles), over the theory "
    "(lines). A circle is the mean of the runs that came so far, and a cross at the top is a run's contradiction.",
)

# %% [markdown]
# Without a jump or an instability, the runs should follow the lines, but for a rounding of the steep part that shrinks as
# $N$ grows. Past a jump they need not. The frozen fraction (5) gives one more check, and tells where to expect a contradiction.

# %%
theta = thetas[10]
expected = frozen[np.argmax(theta_of_frozen(shown[0]) >= theta)]
observed = mean_at(runs_of[models[0], shown[0]], "frozen", theta)
assert not abs(observed.value - expected) > 6 * observed.error + 0.01  # NaN if too few runs came so far
say(
    rf"For one copy at $\alpha = {shown[0]:g}$ and $\theta = {theta:g}$, $f$ = {observed}, and {expected:.4f} by (5)."
)

along = theta_of_frozen(shown[1])
if ends := [run.contradiction for run in runs_of[models[0], shown[1]] if not run.solved]:
    say(
        rf"At $\alpha = {shown[1]:g}$, (5) has its avalanche at $\theta = {along[np.argmax(np.diff(along) < 0)]:.2f}$. "
        rf"The contradictions of one copy came between {min(ends):.2f} and {max(ends):.2f}."
    )

# %% [markdown]
# ## Does it explain why coupling hurts?
#
# The theory says where this decimation is a correct sampler. A wrong sampler may still find a solution, so we count successes too.
# Coupled copies succeed only if *both* do, so the fair baseline is two independent runs of one copy, with the square of its rate.
# At the highest density we also run the greedy `decimate`, which needs only one copy to succeed.

# %%
densities = [round(multiple * alpha_plus, 1) for multiple in (0.9, 1, 1.06, 1.125, 1.18, 1.24)]
solved = {
    case: sum(run.solved for run in runs) for case, runs in run_all(densities, success_n, trials).items()
}
greedy = run_all(densities[-1:], success_n, trials, greedy=True)
greedy = {case: sum(run.solved for run in runs) for case, runs in greedy.items()}

rows = []
for order, counts in ("random", solved), ("greedy", greedy):
    for case, count in counts.items():
        rate = binomial(count, trials)
        rows.append(identity(*case) | dict(order=order, n=success_n, value=rate.value, error=rate.error))
table = pd.DataFrame(rows).assign(trials=trials)

# %%
fig, axes = plt.subplots()
for i, model in enumerate(models):
    own = table[(table.copies == model.copies) & (table.gamma == model.gamma)]
    aside = 0.004 * alpha_plus * (i - 1)  # so that the error bars don't hide each other
    random, best = own[own.order == "random"], own[own.order == "greedy"]
    axes.errorbar(
        random.alpha + aside, random.value, random.error, fmt="o-", color=f"C{i}", label=name_of(model)
    )
    axes.errorbar(best.alpha + aside, best.value, best.error, fmt="*", ms=9, color=f"C{i}")
    if model.copies == 1:
        axes.plot(random.alpha, random.value**2, ":", color=f"C{i}", label="its square: two uncoupled copies")
axes.plot([], "*", ms=9, color="0.3", label="greedy")
if not isinstance(single, Unresolved):
    axes.axvline(single.value, color="0.6", lw=1, zorder=0, label=r"$\alpha_*$ of one copy")
axes.set(xlabel=r"$\alpha$", ylabel="share solved", title=f"Decimation, $k = {k}$, $N = {success_n:,}$")
fig.legend(loc="outside lower center", ncols=3)
report.figure(
    fig,
    "decimation-success",
    table,
    caption=f"The share of {trials} instances of {success_n:,} vertices that decimation in random order solves in every "
    f"copy, at k = {k}. The stars are greedy decimation. Points are moved a little sideways, to tell them apart.",
)

# %%
totals = {model: sum(solved[model, alpha] for alpha in densities) for model in models}
by_model = "; ".join(f"{total} with {name_of(model)}" for model, total in totals.items())
top = densities[-1]
report.finding(
    "decimation-runs",
    f"Of {trials * len(densities)} instances with k = {k}, N = {success_n:,} and α from {densities[0]:g} to {top:g}, "
    f"decimation in random order solves {by_model}. At α = {top:g}, with these models together, it solves "
    f"{sum(solved[model, top] for model in models)} of {trials * len(models)}, and greedy decimation, which "
    f"the theory doesn't describe, {sum(greedy.values())}.",
)

# %% [markdown]
# ## Beside the paper
#
# The paper reads the loss of BP's convergence at $\alpha_{\rm KS}$ as a hint that coupling can't help message passing, and says that
# this analysis remains to be done. Notebook 08 gives that hint its verdict.

# %%
report.verdicts()
