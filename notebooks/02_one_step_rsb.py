# %% [markdown]
# # Clusters: one step of replica symmetry breaking
#
# As constraints are added, the solutions break up into *clusters*, well connected inside and far from each other.
# From then on a Monte Carlo chain can no longer reach equilibrium. **How do we detect that, and what does coupling
# the copies do to it?**
#
# We derive equations for the law of the messages over the clusters, and find that one number tells the story: the
# overlap $q_1$ between two solutions from the same cluster. It is zero while there is only one cluster. It can leave
# zero in two ways, by a jump or continuously, and the coupling decides which comes first. The two ways divide the
# plane of density and coupling into as many as four phases.
#
# We follow Section III.1 and Appendix B of Angelini, Budzynski and Ricci-Tersenghi, *Interacting Copies of Random
# Constraint Satisfaction Problems* (arXiv:2504.15158). Equation numbers in brackets are theirs.

# %%
import functools
import itertools
from pathlib import Path
from typing import Annotated, Optional

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import brentq

from replicalab.bicoloring import (
    Model,
    Unresolved,
    coexistence,
    factor_message,
    overlap_trace,
    replica_symmetric,
    thresholds,
)
from replicalab.bicoloring.model import Arity, Coupling, Density
from replicalab.bicoloring.rsb.population import OverlapStart, PopulationSize
from replicalab.checks import Seed, real, whole
from replicalab.estimates import Estimate, batch_mean, sample_mean
from replicalab.notebook import say, start
from replicalab.sweeps import sweep

LargestCoupling = Annotated[float, real(0.01, 100)]
Steps = Annotated[int, whole(2, 1000)]
LongRun = Annotated[int, whole(64, 10**6)]

# %% tags=["parameters"]
k: Arity = 5  # vertices in a hyperedge
gamma: Coupling = 0.01  # a weak coupling, for the cut along alpha (Fig. 7)
middle_gamma: Coupling = 0.2  # a second coupling, for the traces
alphas: Optional[list[Density]] = None  # densities of the cuts along gamma (Fig. 3); by default they follow k
gamma_max: LargestCoupling = 0.7  # where those cuts end
starts: list[OverlapStart] = ["HO", "LO"]  # initial conditions along the cuts
steps: Steps = 20  # intervals along alpha; there are twice as many along gamma
population: PopulationSize = 10_000  # members of a population
sweeps: LongRun = 500  # updates of the whole population, the last half measured
seed: Seed = 0  # root of every random stream
out_dir: Path = Path("out")  # where figures are written

# %% tags=["checks"]
report = start("02_one_step_rsb", globals())
model = Model(k, copies=2, gamma=gamma)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Messages that depend on the cluster
#
# Recall from [01_replica_symmetric](01_replica_symmetric.ipynb) that there are $\alpha$ hyperedges per vertex, each
# on $k$ vertices, and that the spins of the $y$ copies at a vertex form a super-spin $X$, with a weight $\phi(X)$
# from the coupling $\gamma$. Here we take $y = 2$. Belief propagation (BP) alternates two steps (4):
#
# $$
# \psi(X) = \sum_{X_1, \dots, X_{k-1}} \Omega(X, X_1, \dots, X_{k-1}) \prod_{j=1}^{k-1} \eta_j(X_j), \qquad
# \eta(X) = \frac{\phi(X)}{z} \prod_{a=1}^{d} \psi_a(X).
# $$
#
# Here $\Omega$ is 1 if the hyperedge is satisfied in every copy, so $\psi(X)$ is the probability that it is
# satisfied, given $X$. The number $d$ of other hyperedges at a vertex is Poisson with mean $\alpha k$, and $z$
# normalises $\eta$. Put together, the two steps make one new message out of $d (k - 1)$ old ones.


# %%
def bp_step(inputs):
    """η and z, from messages of shape (d, k - 1, states)."""
    product = np.exp(model.log_coupling) * np.prod([factor_message(each) for each in inputs], axis=0)
    return product / product.sum(), product.sum()


# %% [markdown]
# The replica-symmetric (RS) theory assumes that BP has one fixed point. The theory of *one-step replica symmetry
# breaking* (1RSB) assumes instead that it has many, one for each cluster $c$, and that BP is right within each. Pick
# a cluster at random, with a probability proportional to $Z_c^x$, where $Z_c$ is its total weight and $x$ is the
# *Parisi parameter*. The message on a given link is then a random variable, with some law $P(\eta)$.
#
# To find how $P$ propagates, join $d (k - 1)$ distant parts of the graph through a new vertex. Each part is in a
# cluster of its own, so the inputs $\eta_j$ are independent. But the joining multiplies the weight of the combined
# cluster by $z$, and so its probability by $z^x$. That gives (17):
#
# $$
# P(\eta) \propto \int \prod_j dP_j(\eta_j) \ \delta\big( \eta - \eta[\eta_1, \eta_2, \dots] \big) \ z[\eta_1, \eta_2, \dots]^x .
# $$
#
# The square brackets mean the result of the two BP steps on those inputs.
# On a random graph $P$ differs from link to link, so the unknown is a law of laws (18). That would be very costly.
#
# ## What simplifies at $x = 1$
#
# We want the cluster of a *typical solution*. That is cluster $c$ with probability $Z_c / Z$, where
# $Z = \sum_c Z_c$. So $x = 1$. (This finds where the clusters appear. Beyond that, it is right only while exponentially
# many of them share the weight: [14_complexity](14_complexity.ipynb) finds where that ends, at *condensation*.)
#
# Now $z \eta(X) = \phi(X) \prod_a \psi_a(X)$ is linear in each input, and so is its sum $z$. At $x = 1$ their
# averages therefore pass straight through to the inputs. Writing $\bar\eta = \int dP(\eta) \ \eta$ for the mean
# over clusters (21), and $\mathbb{E}$ for the average over the inputs' laws $P_j$,
#
# $$
# \bar\eta = \frac{\mathbb{E}[z \eta]}{\mathbb{E}[z]} = \eta[\bar\eta_1, \bar\eta_2, \dots], \qquad
# \mathbb{E}[z] = z[\bar\eta_1, \bar\eta_2, \dots] = \bar z .
# $$
#
# **The mean messages obey plain BP.** Let us check, with one hyperedge whose inputs each have two clusters.
# At other values of $x$ it should fail.

# %%
clusters = rng.dirichlet(np.full(model.states, 0.3), size=(k - 1, 2))  # (input, cluster, state)
outcomes = [bp_step([choice]) for choice in itertools.product(*clusters)]
etas, zs = map(np.array, zip(*outcomes, strict=True))
plain_bp, _ = bp_step([clusters.mean(axis=1)])

mismatch = {x: abs(np.average(etas, axis=0, weights=zs**x) - plain_bp).max() for x in (0, 0.5, 1)}
assert mismatch[1] < 1e-12
say("The mean is off by " + ", ".join(f"{value:.6f} at $x = {x}$" for x, value in mismatch.items()) + ".")

# %% [markdown]
# So $\bar\eta$ has the RS law, which we know. Better still, the equation for $P$ is now linear in each $P_j$, with a
# normalisation $\bar z$ that depends only on the means. We may average it over all the links that share a mean, and
# keep just the joint law of the *pair* $(\bar\eta, \eta)$. In words, (24) says: draw $d (k - 1)$ pairs, apply BP to
# both halves, and give the new pair the weight $z / \bar z$.
#
# ## Planting a super-spin
#
# That weight is a product of $d$ random factors, so it varies wildly, and a sample would be dominated by a few pairs.
# To tame it, split it by the value of $X$:
#
# $$
# \frac{z}{\bar z} = \sum_X \frac{\phi(X) \prod_a \psi_a(X)}{\bar z} = \sum_X \bar\eta(X) \prod_{a=1}^{d} \frac{\psi_a(X)}{\bar\psi_a(X)},
# $$
#
# where $\bar\psi$ is made from the means. Term $X$ is the event that our typical solution has the super-spin $X$ at
# this vertex; we say that $X$ is *planted*. Given $X$, each hyperedge carries its own factor $\psi(X) / \bar\psi(X)$,
# of mean 1, and the hyperedges are independent again. The law of $\eta$ given $\bar\eta$ and $X$ is the paper's $P_X$
# of (25). By Bayes' rule, $\eta$ is the posterior law of the planted $X$ for someone who knows the cluster.
#
# The paper applies the factor by also planting the super-spins of the $k - 1$ inputs, from a law $\nu$ (27);
# [03_symmetry_reductions](03_symmetry_reductions.ipynb) follows that route. There is a shorter one. The factor is at
# most $1 / f$, where $f$ is the least value that $\bar\psi$ can take. So draw a Poisson number of *candidate*
# hyperedges, at the raised rate $\alpha k / f$, and keep each with probability $f \psi(X) / \bar\psi(X)$. A Poisson
# process thinned at random is again Poisson, and this one has exactly the law that we need.
#
# For two copies, $\bar\psi$ is the $\psi_{\parallel}$ or $\psi_{\perp}$ of notebook 01, so $f = 1 - 2^{2-k}$.

# %%
floor = 1 - 2 ** (2 - k)  # each of two copies fails with probability 2^(1-k)


def variable_messages(psi, owner, size):
    """η for each of `size` vertices, from the ψ (states, n) of the hyperedges that they own."""
    logs = np.array([np.bincount(owner, np.log(row + 1e-300), size) for row in psi])
    logs += model.log_coupling[:, None]
    eta = np.exp(logs - logs.max(axis=0))
    return eta / eta.sum(axis=0)


# %% [markdown]
# *Population dynamics* represents the law of the pairs by a large sample, and a *sweep* replaces all its members. We
# plant $X$ uniformly, and restore the remaining weight $\bar\eta(X)$ by resampling. We also keep each member with its flip,
# $X \to -X$. That is a symmetry of the model, and it stops a spurious oscillation of the magnetisation, which
# [03_symmetry_reductions](03_symmetry_reductions.ipynb) explains.


# %%
def plain_sweep(pairs, alpha, rng):
    """The next population, of shape (2, states, size): first the means η̄, then the η."""
    size = pairs.shape[-1]
    planted = rng.integers(model.states, size=size)
    owner = np.repeat(np.arange(size), rng.poisson(alpha * k / floor, size))
    inputs = rng.integers(size, size=(k - 1, owner.size))
    psi_bar, psi = (factor_message(half[:, inputs].swapaxes(0, 1)) for half in pairs)
    at_planted = planted[owner], np.arange(owner.size)
    kept = rng.random(owner.size) < floor * psi[at_planted] / psi_bar[at_planted]
    pairs = np.array([variable_messages(each[:, kept], owner[kept], size) for each in (psi_bar, psi)])
    weights = pairs[0, planted, np.arange(size)]
    half = pairs[..., rng.choice(size, size // 2, p=weights / weights.sum())]
    return np.concatenate([half, half[:, ::-1]], axis=-1)


# %% [markdown]
# ## Overlaps, and two ways to start
#
# In a cluster, copy $s$ at a vertex has the magnetisation $m^s = \sum_X \sigma^s \eta(X)$. Two solutions drawn from
# the same cluster have the overlap $q_1$ (38), and two drawn independently have the overlap $q_0$ (37):
#
# $$
# q_1 = \mathbb{E} \big[ (m^s)^2 \big], \qquad q_0 = \mathbb{E} \big[ (\bar m^s)^2 \big] = 0 .
# $$
#
# Now $\mathbb{E}$ averages over the pairs $(\bar\eta, \eta)$, and $\bar m^s$ is the magnetisation of $\bar\eta$. It
# vanishes because $\bar\eta$ is symmetric under the flip. We always quote $q_1$ *per copy*, so it lies between 0 and 1.
# (The paper's Appendix B.3.3 sums it over the copies.)
#
# The equations always have the trivial solution $\eta = \bar\eta$, with $q_1 = 0$: a single cluster (28). To look for
# others, we start by revealing the planted super-spin at a fraction $\epsilon$ of the vertices (52). There $\eta$ is
# certain of one $X$, drawn from $\bar\eta$; elsewhere $\eta = \bar\eta$. After $t$ sweeps, $q_1$ measures how much the
# revealed spins at a distance $t$ still say about the centre. That this problem of *reconstruction on a tree* has the same
# threshold as clustering is due to Mézard and Montanari, *Reconstruction on trees and spin glass transition*
# (arXiv:cond-mat/0512295).
#
# The *high-overlap* start HO has $\epsilon = 1$, and finds the largest solution. The *low-overlap* start LO has
# $\epsilon = 0.01$, and finds the smallest stable one. We call the sequence $q_1(t)$ a *trace*.


# %%
def plain_trace(alpha, size, sweeps, run, seed):
    """q1 after each sweep from HO."""
    rng, rs = np.random.default_rng(seed), replica_symmetric(model, alpha)
    means = rng.choice(rs.marginals, size, p=abs(rs.weights) / abs(rs.weights).sum())
    certain = rng.multinomial(1, means)
    pairs, trace = np.array([means.T, certain.T]), []
    for _ in range(sweeps):
        pairs = plain_sweep(pairs, alpha, rng)
        trace.append(np.mean((model.spins.T @ pairs[1]) ** 2))
    return trace


# %% [markdown]
# ## From these lines to the library
#
# `overlap_trace` runs the same algorithm for any number of copies, with four savings.
#
# 1. **Flips for free.** A hyperedge matters most when its inputs all lean the same way, which is rare. So each set of
#    inputs is tried under 16 relative flips at once, in the lanes of one vector instruction.
# 2. **Doubling.** The hyperedges of two independent vertices at the rate $r$, taken together, are those of one vertex
#    at the rate $2r$. So the products are built at a small rate and then multiplied in pairs, and the cost grows with
#    the logarithm of the degree.
# 3. **Even sampling.** Every member is used equally often, and the degrees are evenly spaced Poisson quantiles.
# 4. **Known means.** The mean of $\bar\eta$ is set to its exact RS value, and the rate of kept candidates, which
#    cannot depend on $X$, is corrected for its fluctuations.
#
# None of them changes the equations. To see that, we compare the two on either side of the clustering threshold.
# That is the lower of two densities, $\alpha_{\rm KS}$ and $\alpha_{\rm disc}$, which the next section explains, and which
# `thresholds` finds by the methods of [04_thresholds](04_thresholds.ipynb). Here they only tell us where to look.

# %%
precision = 0.01 * 2 ** (k - 5)  # thresholds roughly double with each step in k
models = [model, Model(k, 2, middle_gamma), Model(k, 1)]
weak, middle, single = sweep(
    thresholds, [dict(model=each, precision=precision) for each in models], seed=seed, label="thresholds"
)


def both(found):
    """α_KS and, if there is one, α_disc, the lower first. The middle of its bracket stands for an unresolved one."""
    line, fold = found.kesten_stigum.value, found.discontinuous
    if fold is None:
        return [line]
    return sorted([line, sum(fold.bracket) / 2 if isinstance(fold, Unresolved) else fold.value])


def rounded(alpha, digits=2):
    return float(f"{alpha:.{digits}g}")


for found in weak, middle, single:
    if isinstance(found.discontinuous, Unresolved):
        setting = rf"$y = {found.model.copies}$ and $\gamma = {found.model.gamma:g}$"
        say(
            rf"At {setting}, $\alpha_{{\rm disc}}$ is {found.discontinuous}. We go by the middle of that range."
        )

# %% [markdown]
# Our lines and the library each run a few sweeps from HO, and in each pair of numbers below the second is the library's.
# Ours can afford only a small population, which biases them by about the degree over its size; that shows at large $k$.

# %%
short, runs = 10, 8
seeds = rng.integers(2**32, size=runs)
for alpha in (rounded(factor * both(weak)[0]) for factor in (0.85, 1.1)):
    size = max(int(150_000 / (alpha * k)), 1000)
    points = [dict(alpha=alpha, size=size, sweeps=short, run=run) for run in range(runs)]
    plain = np.array(sweep(plain_trace, points, seed=seed, label="plain NumPy"))
    fast = np.array([overlap_trace(model, alpha, "HO", 50_000, short, each) for each in seeds])
    pairs = []
    for t in 0, 3, short - 1:
        ours, theirs = sample_mean(plain[:, t]), sample_mean(fast[:, t])
        difference = ours - theirs
        assert abs(difference.value) < 8 * difference.error + alpha * k / size
        pairs.append(f"{ours} against {theirs}")
    say(rf"At $\alpha = {alpha:g}$, after 1, 4 and {short} sweeps, $q_1$ is " + ", ".join(pairs) + ".")

# %% [markdown]
# ## The four phases
#
# Two things can happen as $\alpha$ grows. At the Kesten–Stigum threshold $\alpha_{\rm KS}$ the trivial solution turns
# unstable, so LO no longer returns to it. At $\alpha_{\rm disc}$ a solution with a high overlap appears out of nothing,
# and HO stops on it. Clustering sets in at whichever comes first (8):
#
# $$
# \alpha_d = \min(\alpha_{\rm KS}, \alpha_{\rm disc}).
# $$
#
# | phase | where | HO ends at | LO ends at |
# |---|---|---|---|
# | RS | below both thresholds | $q_1 = 0$ | $q_1 = 0$ |
# | RS+HO | above $\alpha_{\rm disc}$ only | a high overlap | $q_1 = 0$ |
# | HO/LO | above $\alpha_{\rm KS}$ only | some $q_1 \gt 0$ | the same |
# | LO+HO | above both | a high overlap | a lower one |
#
# Far enough above both, the lower solution comes to an end, and HO/LO returns. Where the instability is re-entrant,
# read "above $\alpha_{\rm KS}$" as $\lambda \gt 1$, with $\lambda$ the RS stability of notebook 01. At small $k$ there
# may be no $\alpha_{\rm disc}$, and then only RS and HO/LO occur.
#
# A trace ends at the mean of its last half. Next to a threshold it may still be drifting, so the error includes the
# drift, as well as the resolution of a finite population. If it jumps late, we quote its last value and no error. A trace
# that falls below a millionth never returns, so we stop it there. To name a phase, we count an overlap below 0.002 as zero,
# and two overlaps within 0.1 as the same.


# %%
def plateau(trace):
    trace = np.pad(trace, (0, sweeps - len(trace)))
    if np.ptp(trace[sweeps // 4 :]) > 0.3:
        return Estimate(trace[-1], np.nan)
    third, fourth = np.array_split(trace[len(trace) // 2 :], 2)
    mean = batch_mean(trace[len(trace) // 2 :])
    return Estimate(mean.value, np.sqrt(mean.error**2 + (third.mean() - fourth.mean()) ** 2 + population**-2))


def phase(high, low, zero=2e-3):
    if low.value < zero:
        return "RS" if high.value < zero else "RS+HO"
    return "HO/LO" if high.value - low.value < 0.1 else "LO+HO"


def traces_at(places, starts, label):
    """For each start, the trace at each (model, alpha)."""
    sizes = dict(population=population, sweeps=sweeps, stop_below=1e-6)
    points = [dict(model=m, alpha=alpha, start=each, **sizes) for m, alpha in places for each in starts]
    traces = sweep(overlap_trace, points, seed=seed, label=label)
    return {each: traces[i :: len(starts)] for i, each in enumerate(starts)}


# %% [markdown]
# We visit a point below the thresholds, one between them at each of our two couplings, and one above. Each panel is
# named by what its two traces do. Where there is no $\alpha_{\rm disc}$, we take points above $\alpha_{\rm KS}$ instead.


# %%
def between(found):
    return np.mean(both(found)) if found.discontinuous else 1.1 * found.kesten_stigum.value


places = [(weak, 0.97 * both(weak)[0]), (weak, between(weak)), (middle, between(middle))]
places += [(middle, (1.05 if middle.discontinuous else 1.3) * both(middle)[-1])]
places = [(found.model, rounded(alpha, 2 if alpha < 10 else 3)) for found, alpha in places]
traces = traces_at(places, ["HO", "LO"], "phases")
seen = [phase(plateau(high), plateau(low)) for high, low in zip(*traces.values(), strict=True)]

# %%
fig, row = plt.subplots(1, 4, figsize=(10.5, 3.2), sharex=True, sharey=True)
tables = []
for i, (axes, (at, alpha)) in enumerate(zip(row, places, strict=True)):
    for name, colour in ("HO", "C1"), ("LO", "C0"):
        times = np.arange(1, len(traces[name][i]) + 1)
        axes.loglog(times, traces[name][i], color=colour, label=name)
        point = dict(k=k, gamma=at.gamma, alpha=alpha, start=name, sweep=times)
        tables.append(pd.DataFrame(point | dict(value=traces[name][i], error=np.nan)))  # one run, no error
    axes.set(
        xlabel="$t$", ylim=(1e-4, 1.5), title=rf"{seen[i]}: $\gamma = {at.gamma:g}$, $\alpha = {alpha:g}$"
    )
row[0].set_ylabel("$q_1$")
row[0].legend(loc="lower left")
report.figure(
    fig,
    "copies-four-phases",
    pd.concat(tables),
    caption="The overlap q₁ against the sweep t, from a high (HO) and a low (LO) start, at four points of the "
    "plane of density and coupling. Where the two traces end names the phase.",
)

# %% [markdown]
# ## Along $\alpha$: the paper's Figure 7
#
# Now we follow the end points of the traces across both thresholds, at the weak coupling. Right beside a jump, a
# finite population can be caught on either side of it, so no error is quoted there.


# %%
def end_points(places, label):
    traces, tables = traces_at(places, starts, label), []
    for name in traces:
        table = pd.DataFrame(vars(plateau(trace)) for trace in traces[name])
        table.loc[(abs(table.value.diff()) > 0.2) | (abs(table.value.diff(-1)) > 0.2), "error"] = np.nan
        point = dict(k=k, gamma=[m.gamma for m, _ in places], alpha=[alpha for _, alpha in places])
        tables.append(table.assign(**point, start=name, sweeps=sweeps))
    return pd.concat(tables)


cut = np.linspace(rounded(0.96 * both(weak)[0]), rounded(1.07 * both(weak)[-1]), steps + 1).round(4).tolist()
along_alpha = end_points([(model, alpha) for alpha in cut], "along alpha")

# %% [markdown]
# We draw the end points with the thresholds as vertical lines. A dotted line, if there is one, marks a jump of the
# RS solution itself, the law of $\bar\eta$. Beyond the first-moment bound the equations still have solutions, but the
# hypergraph has no colourings for them to describe.

# %%
MARKS = {"HO": dict(fmt="o", mfc="white", ms=5, mew=0.7, color="0.3"), "LO": dict(fmt=".", ms=4, color="C6")}
LINES = {
    "KS": dict(color="C0", ls="--", label=r"$\alpha_{\rm KS}$"),
    "disc": dict(color="C1", label=r"$\alpha_{\rm disc}$"),
    "jump": dict(color="C2", ls=":", label="the RS solution jumps"),
}


def draw_cut(axes, table, x, lines):
    for name, rows in table.groupby("start"):
        axes.errorbar(rows[x], rows.value, rows.error, capsize=0, label=name, **MARKS[name])
    for kind, position in lines:
        axes.axvline(position, zorder=0, **LINES[kind])
    if x == "alpha" and (bound := model.first_moment_bound) < cut[-1]:
        axes.set_xlim(right=(right := axes.get_xlim()[1]))
        axes.axvspan(bound, right, fc="none", ec="0.7", hatch="//", lw=0.8, zorder=0, label="no colourings")
    axes.set(xlabel=rf"$\{x}$", ylabel="$q_1$")
    return dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))


# %%
window = coexistence(model)
lines = [("KS", weak.kesten_stigum.value)]
located = isinstance(weak.discontinuous, Estimate) and not weak.discontinuous.rs_jump
if located:
    lines.append(("disc", weak.discontinuous.value))
if window and gamma and window.free_ends < cut[-1]:
    lines.append(("jump", window.free_ends))

# %%
fig, axes = plt.subplots(figsize=(8, 4.2))
legend = draw_cut(axes, along_alpha, "alpha", lines)
if k == 5 and gamma == 0.01:
    legend["the paper's thresholds"] = axes.plot([9.461, 10.294], [-0.04] * 2, "^", color="C4")[0]
axes.set_title(rf"$k = {k}$, $y = 2$, $\gamma = {gamma:g}$")
fig.legend(legend.values(), legend, loc="outside right center")
report.figure(
    fig,
    "copies-fig7-overlap-against-alpha",
    along_alpha,
    caption="The overlap q₁ within a cluster against the density α at a weak coupling, reached from a high (HO) and "
    "a low (LO) start. Vertical lines are thresholds computed separately; in the hatched region there are no colourings.",
)

# %%
if located:
    high = rf"jumps to {weak.discontinuous.overlap:.2f} at $\alpha_{{\rm disc}}$ = {weak.discontinuous}"
else:
    high = "has no fold that we could locate"
report.finding(
    "overlap-against-density",
    rf"For two copies at $k = {k}$ and $\gamma = {gamma:g}$, the overlap $q_1$ from a high start {high}. From a low "
    rf"start it leaves zero at $\alpha_{{\rm KS}} = {weak.kesten_stigum.value:.3f}$.",
)
if lines[-1][0] == "jump":
    say(
        f"The step at {window.free_ends:.3f} is not a 1RSB transition. The RS solution beneath, with nearly free "
        "copies, ends there, and the copies lock together: see [10_locked_copies](10_locked_copies.ipynb)."
    )

# %% [markdown]
# ## Along $\gamma$: the paper's Figure 3
#
# Next we fix $\alpha$, by default below the threshold of a single copy. Both $\gamma = 0$ and $\gamma \to \infty$ give back
# that single copy, so both limits are then in the RS phase. Any $q_1 \gt 0$ in between is the coupling's doing.

# %%
if alphas is None:
    alphas = [8.0, 9.24] if k == 5 else [rounded(f * both(single)[0], 3) for f in (0.85, 0.976)]
couplings = np.linspace(0, gamma_max, 2 * steps + 1).round(5).tolist()
along_gamma = pd.concat(
    end_points([(Model(k, 2, g), alpha) for g in couplings], f"along gamma at {alpha:g}") for alpha in alphas
)

# %% [markdown]
# The vertical lines come from other calculations, so they test the traces. The Kesten–Stigum line is crossed where the
# RS stability $\lambda$ passes through 1. HO can jump for two reasons. Either the RS solution with nearly free copies ends,
# and the one that takes over already has a high overlap ([10_locked_copies](10_locked_copies.ipynb)); or the cut meets
# $\alpha_{\rm disc}(\gamma)$, which we then interpolate between a coupling on each side. Just inside that line, the noise of
# a finite population can tip HO off its solution, so the traces may drop a little early.


# %%
def rs_lines(alpha, couplings):
    @functools.cache
    def distances(g):
        at = Model(k, 2, g)
        window = coexistence(at)
        return replica_symmetric(at, alpha).stability - 1, window.free_ends - alpha if window else np.nan

    return [
        (kind, brentq(lambda g, i=i: distances(g)[i], a, b, xtol=2e-4))
        for a, b in itertools.pairwise(couplings)
        for i, kind in enumerate(["KS", "jump"])
        if distances(a)[i] * distances(b)[i] < 0
    ]


def discontinuous_lines(alpha, known):
    """One for each jump of HO that the `known` lines don't explain."""
    high = along_gamma.query("alpha == @alpha and start == 'HO'")
    for i in np.flatnonzero(np.diff(high.value > 0.5) & (abs(np.diff(high.value)) > 0.2)):
        if any(kind == "jump" and couplings[i] - 1e-3 <= g <= couplings[i + 1] + 1e-3 for kind, g in known):
            continue
        ends = (np.mean(couplings[i : i + 2]) * np.array([0.9, 1.1])).round(4)
        points = [dict(model=Model(k, 2, g), precision=precision * min(10 / steps, 1)) for g in ends]
        folds = [found.discontinuous for found in sweep(thresholds, points, seed=seed, label="jump")]
        located = all(isinstance(fold, Estimate) and not fold.rs_jump for fold in folds)
        if located and 0 < (share := (alpha - folds[0].value) / (folds[1].value - folds[0].value)) < 1:
            yield "disc", ends[0] + share * np.ptp(ends)
        else:
            say(
                rf"At $\alpha = {alpha:g}$, HO jumps near $\gamma = {ends.mean():.3f}$, where we located no line."
            )


points = [dict(alpha=alpha, couplings=np.linspace(0, gamma_max, 21).round(5)) for alpha in alphas]
crossed = [
    [*known, *discontinuous_lines(alpha, known)]
    for alpha, known in zip(alphas, sweep(rs_lines, points, label="RS lines"), strict=True)
]

# %% [markdown]
# Each panel is one cut, with the lines that it crosses.

# %%
fig, column = plt.subplots(len(alphas), figsize=(9, 0.6 + 2.7 * len(alphas)), sharex=True, squeeze=False)
legend = {}
for axes, alpha, lines in zip(column[:, 0], alphas, crossed, strict=True):
    legend |= draw_cut(axes, along_gamma[along_gamma.alpha == alpha], "gamma", lines)
    axes.set_title(rf"$k = {k}$, $y = 2$, $\alpha = {alpha:g}$")
    axes.label_outer()
fig.legend(legend.values(), legend, loc="outside right center")
report.figure(
    fig,
    "copies-fig3-overlap-against-gamma",
    along_gamma,
    caption="The overlap q₁ within a cluster against the coupling γ, one panel for each density α, reached from a "
    "high (HO) and a low (LO) start. Vertical lines are thresholds computed separately.",
)

# %%
names = {
    "KS": r"$\alpha_{\rm KS}$",
    "disc": r"$\alpha_{\rm disc}$",
    "jump": "the end of the free RS solution",
}
sentences = []
for alpha, lines in zip(alphas, crossed, strict=True):
    met = [rf"{names[kind]} at $\gamma = {g:.2g}$" for kind, g in sorted(lines, key=lambda line: line[1])]
    sentences.append(
        rf"At $\alpha = {alpha:g}$, $q_1$ reaches {along_gamma[along_gamma.alpha == alpha].value.max():.2f}, and a "
        f"rising coupling meets {', '.join(met) or 'no line that we have located'}."
    )
report.finding("overlap-against-coupling", f"Take two copies at $k = {k}$. {' '.join(sentences)}")

# %% [markdown]
# ## Beside the paper
#
# The paper's Figures 3 and 7 come with few numbers, and its thresholds are compared in
# [04_thresholds](04_thresholds.ipynb), and checked in [17_threshold_checks](17_threshold_checks.ipynb). Here are its
# statements about the 1RSB equations and their solutions. Those that rest on an unresolved threshold are left out.

# %%
settled = sweeps >= 400 and population >= 5000  # short or small runs can't tell a slow decay from a plateau
report.claim(
    "At $x = 1$ the mean messages obey the RS equations",
    "copies, App. B.3",
    paper="yes",
    ours=f"largest error {mismatch[1]:.10f}",
    holds=bool(mismatch[1] < 1e-10),
    rule="within 1e-10, by enumerating the clusters of one hyperedge",
)
if (k, gamma, middle_gamma) == (5, 0.01, 0.2) and located and isinstance(middle.discontinuous, Estimate):
    report.claim(
        "There are four phases: RS, RS+HO, HO/LO and LO+HO",
        "copies, Sec. III.1.1",
        paper="yes",
        ours=", ".join(seen),
        holds=seen == ["RS", "RS+HO", "HO/LO", "LO+HO"],
        rule="the traces from HO and LO end as the two thresholds predict, at one point in each region",
        decisive=settled,
    )

# %%
if (k, gamma) == (5, 0.01) and located and "HO" in starts:
    ends = along_alpha.pivot(index="alpha", columns="start", values="value")
    below, above = ends.HO[: weak.discontinuous.value - 0.05], ends.HO[weak.discontinuous.value + 0.05 :]
    report.claim(
        r"At $\gamma = 0.01$, the overlap from HO jumps from zero to a positive value at $\alpha_{\rm disc}$",
        "copies, Fig. 7",
        paper="yes",
        ours=f"at most {below.max():.3f} before it, and at least {above.min():.2f} after",
        holds=bool(below.max() < 2e-3 and above.min() > 0.5),
        rule="below 0.002 before and above 0.5 after, at every point more than 0.05 from the threshold",
        decisive=settled,
    )
if k == 5 and {8.0, 9.24} <= set(alphas) and gamma_max >= 0.6 and "HO" in starts:
    ends = along_gamma.query("start == 'HO'").pivot(index="gamma", columns="alpha", values="value")
    peak, step, drop = ends[8.0].max(), ends[8.0].diff().abs().max(), -ends[9.24].diff().min()
    report.claim(
        "The overlap grows continuously from 0 at a continuous transition, and otherwise jumps",
        "copies, Sec. II.3.2 and Fig. 3",
        paper="yes",
        ours=rf"at $\alpha = 8$ it reaches {peak:.2f} in steps of at most {step:.3f}; at 9.24 it drops by {drop:.2f} in one",
        holds=bool(step < 0.4 * peak and drop > 0.4 * ends[9.24].max()),
        rule="between neighbouring couplings, a step of 40% of the peak occurs at 9.24, and not at 8",
        decisive=settled and couplings[1] < 0.02,
    )
report.verdicts()
