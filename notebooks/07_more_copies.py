# %% [markdown]
# # More copies, and other hyperedge sizes
#
# The paper computes two copies at $k = 5$, and leaves more copies as future work. **Do more copies, or copies that repel
# each other, raise the density $\alpha_d$ at which the solutions cluster?**
#
# Not usefully. With $k = 5$, each added copy makes the dip in $\alpha_d$ under attraction deeper. Repulsion, which is a
# different problem from three copies on, lowers $\alpha_d$ too, or makes the copies pair off first. What remains is the
# exception found in [16_weak_coupling](16_weak_coupling.ipynb): a weak coupling $\gamma$ of either sign can give a narrow peak.
# There $\alpha_d$ exceeds the single copy's, at $k = 5$ by less than one percent, and not every peak survives our checks.
#
# The model is that of Angelini, Budzynski and Ricci-Tersenghi, *Interacting Copies of Random Constraint Satisfaction
# Problems* (arXiv:2504.15158). Equation numbers in brackets are theirs.

# %%
import itertools
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from replicalab.bicoloring import (
    CopiesPaired,
    Hypergraph,
    Model,
    Precision,
    Unresolved,
    belief_propagation,
    crossover,
    default_precision,
    factor_message,
    kesten_stigum,
    pairing_threshold,
    replica_symmetric,
    rs_branch,
    thresholds,
)
from replicalab.bicoloring.model import Arity, Coupling
from replicalab.checks import Seed, whole
from replicalab.estimates import Estimate
from replicalab.notebook import markdown_table, say, start
from replicalab.sweeps import sweep

SeveralCopies = Annotated[int, whole(2, 6)]
Steps = Annotated[int, whole(2, 1000)]
AnyPrecision = Precision | None

# %% tags=["parameters"]
k: Arity = 5  # vertices in a hyperedge
copies: list[SeveralCopies] = [2, 3, 4]  # numbers of copies
gammas: list[Coupling] = [-1.0, -0.2, -0.08, 0.0, 0.02, 0.2, 0.6, 1.0]  # couplings for up to three copies
few_gammas: list[Coupling] = [-0.4, -0.1, 0.0]  # couplings for four or more, which cost far more
other_ks: list[Arity] = [4, 6]  # hyperedge sizes at which two copies are compared
other_gammas: list[Coupling] = [0.0, 0.1, 0.2, 0.3, 0.5, 1.0]  # couplings for those
steps: Steps = 10  # steps along the Kesten-Stigum lines, on each side of zero
precision: AnyPrecision = None  # standard error on the discontinuous threshold; by default rough
seed: Seed = 0  # root of every random stream
out_dir: Path = Path("out")  # where figures are written

# %% tags=["checks"]
report = start("07_more_copies", globals())
# At each k, the precision is the same multiple of the default one.
coarseness = precision / default_precision(Model(k)) if precision else 3
copies = sorted(set(copies))

# %% [markdown]
# ## What changes with a third copy
#
# The $y$ copies at a vertex have the weight $\phi = \exp\big( \frac{\gamma}{2y} \sum_{s \ne t} \sigma^s \sigma^t \big)$ (2).
# Their total $m = \sum_s \sigma^s$ has $m^2 = y + \sum_{s \ne t} \sigma^s \sigma^t$, so
#
# $$
# \phi = \exp\Big( \frac{\gamma}{2y} (m^2 - y) \Big).
# $$
#
# It depends only on $|m|$, that is on how many copies are in the minority. So do the replica-symmetric (RS) messages,
# which share its symmetries ([03_symmetry_reductions](03_symmetry_reductions.ipynb)). There are
# $\lfloor y/2 \rfloor + 1$ such *orbits*, and after normalisation an RS message is $\lfloor y/2 \rfloor$ numbers.

# %%
rows = [(y, 2**y, ", ".join(map(str, np.bincount(Model(k, y).orbit)))) for y in copies]
say(
    markdown_table(
        pd.DataFrame(rows, columns=["$y$", "super-spins", "sizes of the orbits, aligned one first"])
    )
)

# %% [markdown]
# For two copies, flipping one of them turns attraction into repulsion (6). For three that fails: of three spins, two
# always agree, so repulsion is *frustrated*. In general, let $Q = \langle \sigma^s \sigma^t \rangle$ be the copy overlap,
# averaged over the pairs. Then $\langle m^2 \rangle = y + y (y - 1) Q$, so $Q \ge -1/(y - 1)$. For odd $y$, where $m^2 \ge 1$,
# the bound is $-1/y$. Attraction can reach $Q = 1$, and then all the copies act as one. From three copies on, repulsion
# cannot reach $Q = -1$.

# %%
least_overlap = {y: replica_symmetric(Model(k, y, -100), alpha=1).copy_overlap for y in copies}
say(
    "Under the strongest repulsion, "
    + ", ".join(rf"$Q = {Q:.4f}$ for $y = {y}$" for y, Q in least_overlap.items())
    + "."
)

# %% [markdown]
# ## What to expect at weak coupling
#
# Recall that $\alpha_d$ is the smaller of two thresholds. At $\alpha_{\rm KS}$ the RS stability $\lambda$ reaches 1, and at
# $\alpha_{\rm disc}$ the overlap $q_1$ within a cluster jumps. The coupling moves both, and we can see how each scales.
#
# **Coupling lowers $\alpha_{\rm KS}$ at once.** A small polarisation of one copy leaks into each of the other $y - 1$
# through their overlap $Q$, and travels on through their hyperedges too. The mode in which all the copies move together
# therefore gains in proportion to $(y - 1) Q$. If $Q \lt 0$, the winning mode moves two copies against each other, and gains
# in proportion to $|Q|$ alone. So the stability $\lambda$ rises *linearly* in $|Q|$, and $y - 1$ times faster under
# attraction than under repulsion. We check that at a tiny coupling: the table gives the relative rise of $\lambda$,
# divided by $|Q|$.


# %%
def leak(y, gamma):
    """The relative gain of λ, per unit of |Q|."""
    alpha = Model(k).single_copy_kesten_stigum / 2
    coupled, free = (replica_symmetric(Model(k, y, g), alpha) for g in (gamma, 0))
    return (coupled.stability / free.stability - 1) / abs(coupled.copy_overlap)


leaks = [(y, leak(y, 1e-3), leak(y, -1e-3)) for y in copies]
assert all(np.isclose(attraction / repulsion, y - 1, rtol=0.05) for y, attraction, repulsion in leaks)
rows = [(y, f"{attraction:.2f}", f"{repulsion:.2f}") for y, attraction, repulsion in leaks]
say(markdown_table(pd.DataFrame(rows, columns=["$y$", "gain under attraction", "gain under repulsion"])))

# %% [markdown]
# **It moves $\alpha_{\rm disc}$ only at second order.** The first-order change of anything measured on one copy is a
# correlation with $\sigma^s \sigma^t$ between *independent* copies. Flipping copy $t$ changes its sign and nothing else, so
# it vanishes. Thus $\alpha_{\rm disc}$ moves as $Q^2$, and no symmetry says which way.
#
# If it moves up, then $\alpha_d = \min(\alpha_{\rm KS}, \alpha_{\rm disc})$ rises with it until the falling
# $\alpha_{\rm KS}$ cuts it off. The peak is at that crossing, and it has most room where $\alpha_{\rm KS}$ falls slowest. That
# is why we look hardest at small and at negative $\gamma$.
#
# ## A third instability
#
# Copies that repel cannot all have their way, but they can *pair off*: two of them become opposite, and ignore the rest.
# That breaks the permutation symmetry that our messages assume, so we must ask when it happens. Take three copies, with the
# super-spin $X = (\sigma^1, \sigma^2, \sigma^3)$. A message that is even under the global flip is fixed by its three overlaps
# $Q_{st} = \langle \sigma^s \sigma^t \rangle$,
#
# $$
# \eta(X) = \frac{1}{8} \Big( 1 + \sum_{s \lt t} Q_{st} \sigma^s \sigma^t \Big) .
# $$
#
# A hyperedge is violated in a set of copies if all its other vertices $j$ agree with $X$ there. With the message $\eta_j$ and
# its overlaps $Q^j_{st}$, one of them does so with the chance $1/2$ in one copy, $(1 + Q^j_{st} \sigma^s \sigma^t)/4$ in two, and
# $\eta_j(X)$ in all three. Inclusion and exclusion over that set gives the chance that the hyperedge is satisfied,
#
# $$
# \psi(X) = 1 - \frac{3}{2^{k-1}} + \sum_{s \lt t} \prod_{j=1}^{k-1} \frac{1 + Q^j_{st} \sigma^s \sigma^t}{4} - \prod_{j=1}^{k-1} \eta_j(X) .
# $$
#
# Let every input have the same overlap $Q$ for all pairs, and add a small $h (\sigma^1 - \sigma^2) \sigma^3$ to $\ln \eta_1$. That
# is $\pm 2h$ on the four states with $\sigma^1 \ne \sigma^2$, where $\eta = (1 - Q)/8$, so $Q^1_{13}$ gains $h (1 - Q)$ and $Q^1_{23}$ loses
# as much. At $X = (+, -, +)$ the perturbation is $2h$, and the pairs 13 and 23 and the last term of $\psi$ each change.
# Together they give the slope with which it is passed on,
#
# $$
# J' = \frac{\delta \ln \psi}{2h} = \frac{1 - Q}{2 \psi} \Big[ \frac{(1 + Q)^{k-2} + (1 - Q)^{k-2}}{4^{k-1}} - \frac{2 (1 - Q)^{k-2}}{8^{k-1}} \Big] .
# $$


# %%
def pairing_slope(Q):
    psi = (
        1
        - 3 / 2 ** (k - 1)
        + ((1 + Q) ** (k - 1) + 2 * (1 - Q) ** (k - 1)) / 4 ** (k - 1)
        - ((1 - Q) / 8) ** (k - 1)
    )
    pairs = ((1 + Q) ** (k - 2) + (1 - Q) ** (k - 2)) / 4 ** (k - 1)
    return (1 - Q) / (2 * psi) * (pairs - 2 * (1 - Q) ** (k - 2) / 8 ** (k - 1))


def nudged_log_psi(Q, h):
    s1, s2, s3 = Model(k, 3).spins.T
    eta = (1 + Q * (s1 * s2 + s1 * s3 + s2 * s3)) / 8
    return np.log(factor_message([eta * (1 + h * (s1 - s2) * s3)] + [eta] * (k - 2))[0b101])


by_differences = (nudged_log_psi(-0.2, 0.01) - nudged_log_psi(-0.2, -0.01)) / (4 * 0.01)
assert np.isclose(pairing_slope(-0.2), by_differences, rtol=1e-4)

# %% [markdown]
# For a polarisation, with the slope $J$ of [01_replica_symmetric](01_replica_symmetric.ipynb), the signs were random and the
# variances added, which gave $\lambda \sim \alpha k (k - 1) \mathbb{E} J^2$. Here every vertex can favour the *same* pair, so the means
# add. A message has $\alpha k (k - 1)$ inputs on average, so at each step the perturbation grows by
#
# $$
# \lambda' \simeq \alpha k (k - 1) J'(Q) .
# $$
#
# At $Q = 0$ this is $\alpha k (k - 1) / (2^{k-1} - 1)^2$, which reaches 1 just at the single copy's $\alpha_{\rm KS}$. Repulsion
# makes $J'$ larger. We have neglected that $Q$ varies from vertex to vertex; `replica_symmetric` includes that, for any number
# of copies, and returns the exact factor as `pairing`.

# %%
alpha, rows = Model(k).first_moment_bound / 2, []
for gamma in 0, -0.1, -0.5:
    solution = replica_symmetric(Model(k, 3, gamma), alpha)
    rows.append(
        (
            gamma,
            solution.copy_overlap,
            alpha * k * (k - 1) * pairing_slope(solution.copy_overlap),
            solution.pairing,
        )
    )
table = pd.DataFrame(rows, columns=[r"$\gamma$", "$Q$", r"$\lambda'$ from $J'(Q)$", "exact"])
assert np.allclose(table.iloc[:, 2], table.exact, rtol=[1e-6, 0.02, 0.1])
say(rf"At $\alpha = {alpha:.3f}$:" + "\n\n" + markdown_table(table.round(4)))

# %% [markdown]
# The *pairing threshold* is the $\alpha$ at which $\lambda'$ reaches 1. Beyond it the symmetric RS solution is unstable, so
# the library refuses to give an $\alpha_{\rm KS}$ or an $\alpha_{\rm disc}$ there.
#
# ## The lines, for each number of copies
#
# The methods are those of [04_thresholds](04_thresholds.ipynb), unchanged: quadrature for $\alpha_{\rm KS}$, and holding the
# overlap for $\alpha_{\rm disc}$. The second is costly, so it gets a coarse grid of couplings. For two copies we run it at
# $\gamma \ge 0$ and mirror it.


# %%
def grid(y):
    chosen = {0.0, *(gammas if y <= 3 else few_gammas)}
    return sorted({abs(g) for g in chosen} if y == 2 else chosen)


def all_thresholds(models, label):
    """By model, leaving out those whose copies pair off before either threshold."""
    points = [dict(model=model, precision=coarseness * default_precision(model)) for model in models]
    results = sweep(thresholds, points, seed=seed, label=label, expected=(CopiesPaired,))
    return {each.model: each for each in results if not isinstance(each, CopiesPaired)}


TIGHT = 16.0  # a coupling that locks the copies together
models = [Model(k, y, g) for y in reversed(copies) for g in (*grid(y), TIGHT)]
found = all_thresholds([*models, Model(k, 1)], "thresholds")
single = found[Model(k, 1)]

# %% [markdown]
# The Kesten–Stigum and pairing lines need only the RS solution, so they get a finer grid, densest near
# $\gamma = 0$.

# %%
reach = max(0.1, *map(abs, gammas + few_gammas))
fine = (reach * np.linspace(-1, 1, 2 * steps + 1) * abs(np.linspace(-1, 1, 2 * steps + 1))).round(6)
models = [Model(k, y, g) for y in reversed(copies) for g in np.union1d(fine, grid(y))]
points = [dict(model=model) for model in models]
unstable = sweep(kesten_stigum, points, label="Kesten-Stigum", expected=(CopiesPaired,))
repelling = [model for model in models if model.copies > 2 and model.gamma < 0]
paired = sweep(pairing_threshold, [dict(model=model) for model in repelling], label="pairing")

# %% [markdown]
# We gather the three lines in one table, and draw a panel for each number of copies.


# %%
def as_row(model, line, estimate):
    return dict(
        k=model.k,
        copies=model.copies,
        gamma=model.gamma,
        line=line,
        value=estimate.value,
        error=estimate.error,
    )


def fold_rows(found):
    rows = []
    for model, each in found.items():
        fold = each.discontinuous
        if isinstance(fold, Unresolved):
            rows.append(
                as_row(
                    model, "alpha_disc, unresolved", Estimate(np.mean(fold.bracket), np.ptp(fold.bracket) / 2)
                )
            )
        elif isinstance(fold, Estimate) and model.gamma != TIGHT:
            rows.append(as_row(model, "alpha_disc, RS jump" if fold.rs_jump else "alpha_disc", fold))
    return rows


rows = [
    as_row(m, "alpha_KS", each)
    for m, each in zip(models, unstable, strict=True)
    if isinstance(each, Estimate)
]
rows += [as_row(model, "pairing", each) for model, each in zip(repelling, paired, strict=True) if each]
lines = pd.DataFrame(rows + fold_rows(found)).query("copies > 1")


# %%
MARKS = {
    "alpha_disc": dict(fmt="s", color="C1", label=r"$\alpha_{\rm disc}$"),
    "alpha_disc, RS jump": dict(fmt="s", color="C1", mfc="white", label="HO appears as RS jumps"),
    "alpha_disc, unresolved": dict(fmt="d", color="0.4", label=r"$\alpha_{\rm disc}$, unresolved"),
}


def draw_lines(axes, rows, reference):
    """One model's thresholds against γ, and the single copy's α_d."""
    axes.axhline(reference.value, color="C6", lw=0.8, label=r"one copy, $\alpha_d$")
    for line, part in rows.sort_values("gamma").groupby("line"):
        if line == "alpha_KS":
            axes.plot(part.gamma, part.value, ".", color="C0", label=r"$\alpha_{\rm KS}$")
        elif line == "pairing":
            axes.plot(part.gamma, part.value, ".--", color="C2", lw=1, label="the copies pair off")
        else:
            axes.errorbar(part.gamma, part.value, part.error, **MARKS[line])
    if (bound := Model(rows.k.iloc[0]).first_moment_bound) < (top := rows.value.max()):
        axes.axhspan(bound, 1.01 * top, fc="none", ec="0.8", hatch="//", lw=0.8, label="no colourings")
    axes.set_xlabel(r"$\gamma$")
    return dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))


# %%
fig, (whole_range, enlarged) = plt.subplots(
    2, len(copies), figsize=(1.5 + 3 * len(copies), 7), sharey="row", squeeze=False
)
legend, one_copy = {}, single.dynamic.value
for above, below, y in zip(whole_range, enlarged, copies, strict=True):
    rows = lines[lines.copies == y]
    rows = pd.concat([rows, rows.query("copies == 2 and line != 'alpha_KS'").eval("gamma = -gamma")])
    legend |= draw_lines(above, rows, single.dynamic)
    draw_lines(below, rows, single.dynamic)
    above.set_title(f"$k = {k}$, $y = {y}$")
    below.set(xlim=(-0.15 * reach, 0.15 * reach), ylim=(0.99 * one_copy, 1.01 * one_copy))
whole_range[0].set_ylabel(r"$\alpha$")
enlarged[0].set_ylabel(r"$\alpha$, within 1% of one copy")
fig.legend(legend.values(), legend, loc="outside lower center", ncols=2 if len(copies) == 1 else 3)
report.figure(
    fig,
    "copies-more-copies-thresholds",
    lines,
    caption="The thresholds against the coupling γ, one column for each number of copies y; the RS phase lies below "
    "them all. The lower row enlarges weak couplings, within 1% of one copy's clustering threshold.",
)

# %% [markdown]
# The symmetric RS phase lies below all the lines. The blue dots are the smallest root of $\lambda = 1$, so they jump where two
# of three roots merge and vanish. Where a coupling of the coarse grid has no square, $q_1$ grows continuously or the copies
# pair off first. An open square is not a fold: there the RS solution with nearly free copies ends, and the one with locked
# copies takes over ([10_locked_copies](10_locked_copies.ipynb)).
#
# No coupling and a very strong attraction must both give back a single copy, whatever $y$ is.

# %%
limits = [Model(k, 1)] + [Model(k, y, g) for y in copies for g in (0, TIGHT)]
rows = [
    (m.copies, m.gamma, f"{found[m].kesten_stigum.value:.4f}", found[m].discontinuous or "none")
    for m in limits
]
say(
    markdown_table(
        pd.DataFrame(rows, columns=["$y$", r"$\gamma$", r"$\alpha_{\rm KS}$", r"$\alpha_{\rm disc}$"])
    )
)
deepest = lines.loc[lines[lines.line != "pairing"].groupby("copies").value.idxmin()]
for model in limits:
    assert abs((miss := found[model].dynamic - single.dynamic).value) < 6 * miss.error + 1e-3 * one_copy

dips = (rf"{each.value:.2f} for {each.copies} copies" for each in deepest.itertuples())
report.finding(
    "more-copies-dip",
    rf"At $k = {k}$, the lowest $\alpha_d$ on our grid of couplings is {', '.join(dips)}. One copy has {one_copy:.2f}.",
)

# %% [markdown]
# ## Can any coupling beat a single copy?
#
# On each side of $\gamma = 0$, we walk outward to the first coupling at which the transition is continuous, and let
# `crossover` find the point where $\alpha_{\rm KS}$ and $\alpha_{\rm disc}$ meet, which we call a *peak*. A side has none if its
# grid has no such coupling, as when the copies pair off first.


# %%
def first_change(y, side):
    outward = [
        found[m] for m in sorted(found, key=lambda m: abs(m.gamma)) if m.copies == y and side * m.gamma >= 0
    ]
    decided = [each for each in outward if each.nature != "unresolved"]
    for a, b in itertools.pairwise(decided):
        if b.continuous and not a.continuous:
            return dict(one=a, other=b, precision=coarseness * default_precision(a.model))


sides = [(y, side) for y in reversed(copies) for side in (-1, 1) if first_change(y, side)]
peaks = sweep(
    crossover, [first_change(*each) for each in sides], seed=seed, label="peaks", expected=(CopiesPaired,)
)
for (y, _), peak in zip(sides, peaks, strict=True):
    if isinstance(peak, Exception):
        say(f"With {y} copies one peak was not located: {peak}.")
peaks = {
    Model(k, y, round(peak.gamma.value, 4)): peak
    for (y, _), peak in zip(sides, peaks, strict=True)
    if not isinstance(peak, Exception)
}

# %% [markdown]
# All the uncoupled models have the same threshold, so we pool them into one baseline. A *gain* is $\alpha_d$ less that.

# %%
uncoupled = [each.dynamic for model, each in found.items() if model.gamma == 0]
weights = np.array([each.error**-2 for each in uncoupled])
base = Estimate(np.average([each.value for each in uncoupled], weights=weights), weights.sum() ** -0.5)


gains = {
    m: each.dynamic - base
    for m, each in found.items()
    if m.gamma not in (0, TIGHT) and each.nature != "unresolved"
}
gains |= {model: peak.alpha - base for model, peak in peaks.items()}

# %% [markdown]
# A gain counts only if it exceeds three standard errors, and the RS solution beneath it is the right one. Copies that have
# paired off gave no threshold at all. That leaves one *objection*: the RS solution with locked copies may have the larger entropy.


# %%
def objection(model, alpha):
    """About the solution just below `alpha`: at a jump, the one that ends."""
    return "" if rs_branch(model, 0.9999 * alpha).dominant else "the locked solution has more entropy"


near = {model: each for model, each in gains.items() if each.value > -0.004 * base.value} or gains
points = [dict(model=model, alpha=round(base.value + each.value, 3)) for model, each in near.items()]
objections = dict(zip(near, sweep(objection, points, label="objections"), strict=True))
raised = {m: each for m, each in near.items() if each.value > 3 * each.error and not objections[m]}

# %% [markdown]
# Belief propagation (BP) on one large hypergraph assumes no symmetry, so it is an independent test of the pairing. We run
# it 3% short of each peak, to stay clear of the Kesten–Stigum line, and compare the pairs of copies. If they have not
# paired off there, all the pairs have the same $Q$, that of RS.


# %%
def pair_overlaps(model, alpha, seed):
    """⟨σˢσᵗ⟩ for each pair of copies, from BP on one hypergraph."""
    graph = Hypergraph.random(n=int(200_000 / (alpha * k)), k=k, alpha=alpha, seed=seed)
    mean = belief_propagation(model, graph, max_sweeps=150, seed=seed).marginals.mean(axis=0)
    return ((model.spins.T * mean) @ model.spins)[np.triu_indices(model.copies, 1)]


points = [dict(model=model, alpha=round(0.97 * peak.alpha.value, 2)) for model, peak in peaks.items()]
pairs, rows = sweep(pair_overlaps, points, seed=seed, label="BP"), []
for (model, peak), point, overlaps in zip(peaks.items(), points, pairs, strict=True):
    checks = f"{overlaps.min():.3f} to {overlaps.max():.3f}", f"{replica_symmetric(**point).copy_overlap:.3f}"
    rows.append(
        (
            model.copies,
            peak.gamma,
            peak.alpha,
            gains[model],
            objection(model, peak.alpha.value) or "none",
            *checks,
        )
    )
columns = [
    "$y$",
    r"$\gamma$",
    r"$\alpha_d$",
    "gain",
    "objection",
    "$Q$ of the pairs, by BP",
    "$Q$ by RS",
]
say(
    markdown_table(pd.DataFrame(rows[::-1], columns=columns))
    if rows
    else "The lines don't meet on this grid."
)

# %% [markdown]
# Beyond the pairing threshold the same test must fail. We run it on both sides of that threshold, for the fewest
# copies that pair off, at the strongest repulsion.

# %%
candidates = [(model, each) for model, each in zip(repelling, paired, strict=True) if each]
if candidates:
    model, threshold = min(candidates, key=lambda pair: (pair[0].copies, pair[0].gamma))
    points = [dict(model=model, alpha=round(factor * threshold.value, 2)) for factor in (0.9, 1.05)]
    before, beyond = sweep(pair_overlaps, points, seed=seed, label="BP")
    assert np.ptp(before) < 0.01 < np.ptp(beyond)
    say(
        rf"For $y = {model.copies}$ at $\gamma = {model.gamma:g}$ the pairs' overlaps span {np.ptp(before):.3f} at 90% of "
        f"the threshold, and {np.ptp(beyond):.3f} at 105%."
    )

# %% [markdown]
# Here are the gains, leaving out the large losses. Stars are the peaks and dots the couplings of the grid. A dot can stand above
# its star, through noise or because $\alpha_{\rm disc}$ turns down before the lines meet. An open mark has the objection.

# %%
table = pd.DataFrame([as_row(m, "peak" if m in peaks else "grid", each) for m, each in near.items()])
fig, axes = plt.subplots(figsize=(8, 4.2))
axes.axhline(0, color="C6", lw=0.8)
for model, each in near.items():
    colour = f"C{copies.index(model.copies)}"
    marks = dict(fmt="*", ms=12) if model in peaks else dict(fmt="o", ms=5)
    marks |= dict(color=colour, mfc="white" if objections[model] else colour)
    axes.errorbar(model.gamma, each.value, each.error, **marks)
for i, y in enumerate(copies):
    axes.plot([], "o", color=f"C{i}", label=f"$y = {y}$")
axes.plot([], "*", ms=10, color="0.4", label="the lines meet")
axes.plot([], "o", mfc="white", color="0.4", label="the locked solution\nhas more entropy")
axes.set(
    xlabel=r"$\gamma$",
    ylabel=r"$\alpha_d(\gamma) - \alpha_d(0)$",
    title=f"The top of the RS phase, $k = {k}$",
)
percent = axes.secondary_yaxis("right", (lambda a: 100 * a / base.value, lambda p: p * base.value / 100))
percent.set_ylabel("percent")
fig.legend(loc="outside right center")
report.figure(
    fig,
    "copies-more-copies-gain",
    table.reindex(columns=lines.columns),
    caption="The change of the clustering threshold against the coupling γ, for each number of copies y, leaving out "
    "the large losses. Stars mark where the two thresholds meet.",
)

# %%
text = f"At $k = {k}$, on the free RS solution where it has the larger entropy, "
if raised:
    best = max(raised, key=lambda model: raised[model].value)
    text += rf"the largest gain in $\alpha_d$ that we found is {raised[best]} ({raised[best].value / base.value:.1%}), "
    text += rf"for {best.copies} copies at $\gamma = {best.gamma:.3g}$."
else:
    text += r"no coupling tried raises $\alpha_d$ by three standard errors."
early = [
    m
    for m, each in zip(models, unstable, strict=True)
    if isinstance(each, CopiesPaired) and each.alpha < one_copy
]
if weakest := {m.copies: m.gamma for m in sorted(early, key=lambda m: (m.copies, m.gamma))}:
    where = " and ".join(rf"from $\gamma = {g:.2g}$ down for {y} copies" for y, g in weakest.items())
    text += rf" Under repulsion the copies pair off below one copy's $\alpha_d$, on our grid {where}."
report.finding("more-copies-gain", text)

# %% [markdown]
# ## Two copies at other $k$
#
# For one copy, $\alpha_{\rm KS}$ grows like $4^k / k^2$ and $\alpha_{\rm disc}$ only like $2^k \ln k / k$. So at small $k$ the
# Kesten–Stigum line comes first even without coupling, and as $k$ grows it has ever further to fall before it matters.
# We compute both lines for two copies at each of the other sizes, and look for gains in the same way.

# %%
others, rows = {}, []
for size in other_ks:
    models = [Model(size, 2, g) for g in sorted({0.0, *map(abs, other_gammas)})]
    others[size] = all_thresholds(models, f"k = {size}")
    couplings = np.union1d(
        max(models[-1].gamma, 0.1) * np.linspace(0, 1, 2 * steps + 1), [m.gamma for m in models]
    )
    models = [Model(size, 2, g) for g in np.unique(couplings.round(6))]
    unstable = sweep(kesten_stigum, [dict(model=model) for model in models], label="Kesten-Stigum")
    rows += [as_row(m, "alpha_KS", each) for m, each in zip(models, unstable, strict=True)] + fold_rows(
        others[size]
    )
by_size = pd.DataFrame(rows)

# %%
rows = []
for size, results in others.items():
    free = results[Model(size, 2, 0)].dynamic
    for model, each in results.items():
        if model.gamma and each.nature != "unresolved":
            change = each.dynamic - free
            percent = Estimate(100 * change.value / free.value, 100 * change.error / free.value)
            name = "change, locked has more entropy" if objection(model, each.dynamic.value) else "change"
            rows.append(as_row(model, name, percent))
changes = pd.DataFrame(rows, columns=by_size.columns)

# %%
fig, (above, below) = plt.subplots(
    2, len(others), figsize=(2 + 3.5 * len(others), 6.5), sharex=True, squeeze=False
)
legend = {}
for lines_axes, axes, size in zip(above, below, others, strict=True):
    legend |= draw_lines(lines_axes, by_size[by_size.k == size], others[size][Model(size, 2, 0)].dynamic)
    lines_axes.set(xlabel="", ylabel=r"$\alpha$", title=f"$k = {size}$, $y = 2$")
    axes.axhline(0, color="C6", lw=0.8)
    for name, part in changes[changes.k == size].groupby("line"):
        face = "C6" if name == "change" else "white"
        legend[name] = axes.errorbar(part.gamma, part.value, part.error, fmt="o", color="C6", mfc=face)
    axes.set(xlabel=r"$\gamma$", ylabel=r"change of $\alpha_d$, %")
fig.legend(legend.values(), legend, loc="outside lower center", ncols=2 if len(others) == 1 else 4)
report.figure(
    fig,
    "copies-other-k-thresholds",
    pd.concat([by_size, changes]),
    caption="Above, the thresholds of two copies against the coupling γ, at other hyperedge sizes k. Below, the "
    "change of the clustering threshold from its uncoupled value, in percent.",
)

# %%
sentences = []
for size, part in changes.groupby("k"):
    text = (
        rf"At $k = {size}$, the couplings tried change two copies' $\alpha_d$ by {part.value.min():+.1f}% to "
    )
    text += f"{part.value.max():+.1f}%"
    if part.value.max() > 0 and part.line[part.value.idxmax()] != "change":
        text += ", but the largest gain is on the RS solution with the smaller entropy"
    sentences.append(text + ".")
if sentences:
    report.finding("other-k", " ".join(sentences))

# %% [markdown]
# ## Beside the paper
#
# The paper computes none of this, but one of its statements reaches beyond its own case.

# %%
natures = {}
for size in 3, 4, 5, 6:
    (one,) = all_thresholds([Model(size, 1)], "one copy").values()
    natures[size] = one.nature
report.claim(
    r"One copy clusters continuously for $k = 3, 4$ and discontinuously for $k \ge 5$",
    "copies, Sec. III.1",
    paper="yes",
    ours=", ".join(f"{size}: {nature}" for size, nature in natures.items()),
    holds=all((nature == "continuous") == (size < 5) for size, nature in natures.items()),
    rule="which of the two thresholds comes first, for k from 3 to 6",
    decisive="unresolved" not in natures.values(),
)
report.verdicts()
