# %% [markdown]
# # Belief propagation on finite instances
#
# The cavity method describes an infinite random hypergraph. Belief propagation (BP) solves the same equations
# on one finite instance. **Do the two agree, and what does BP do at the transitions that the cavity method
# predicts?**
#
# Well below the Kesten–Stigum threshold $\alpha_{\rm KS}$, BP converges to a *paramagnetic* fixed point, which
# has the replica-symmetric (RS) marginals. As $\alpha$ nears $\alpha_{\rm KS}$, some instances have a
# *ferromagnetic* fixed point instead, in which vertices prefer one sign. Beyond it the marginals are polarised, but on
# most instances they never settle. A discontinuous clustering transition leaves no trace.
#
# This follows Section III.2 and Figs. 4–6 of Angelini, Budzynski and Ricci-Tersenghi, *Interacting Copies of Random
# Constraint Satisfaction Problems* (arXiv:2504.15158).

# %%
import math
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from replicalab.bicoloring import (
    Hypergraph,
    Model,
    NoTransition,
    belief_propagation,
    condensation_threshold,
    discontinuous_threshold,
    kesten_stigum,
    replica_symmetric,
)
from replicalab.bicoloring.bp.hessian import lowest_curvature
from replicalab.bicoloring.model import Arity, Coupling
from replicalab.checks import Seed, Sweeps, real, whole
from replicalab.estimates import Estimate, binomial, sample_mean
from replicalab.notebook import say, start
from replicalab.sweeps import sweep

Size = Annotated[int, whole(200, 10**7)]
Count = Annotated[int, whole(2, 10**4)]
Offset = Annotated[float, real(-40, 40)]

# %% tags=["parameters"]
k: Arity = 5  # vertices in a hyperedge
gammas: list[Coupling] = [0.2, 0.01]  # couplings for Fig. 6; the first also serves the other figures
max_sweeps: Sweeps = 1000  # a run that needs more counts as not converged
n: Size = 10_000  # vertices, for Figs. 4 to 6
instances: Count = 6  # instances at each density
offsets: list[Offset] = [-9, -8, -4, -2, -1, 0]  # densities, in steps from the threshold
second_n: Size = 2_000  # the second size in Fig. 6
second_instances: Count = 8  # instances of the second size
slow_instances: Count = 8  # the same from offset -1 on, where runs are slow
second_offsets: list[Offset] = [-9, -8, -6, -4, -2, -1, 0, 1]  # densities at the second size
check_n: Size = 2_000  # vertices, for the single copy
check_instances: Count = 6  # instances at each density, for the single copy
seed: Seed = 0  # root of every random stream
out_dir: Path = Path("out")  # where figures are written

# %% tags=["checks"]
report = start("05_finite_size_bp", globals())
if second_n == n:
    raise ValueError(f"second_n must differ from n; both are {n}")
models = [Model(k, 2, gamma) for gamma in dict.fromkeys(map(abs, gammas))]
model, single = models[0], Model(k, 1)

# %% [markdown]
# ## The equations
#
# An instance has $N$ vertices and $\alpha N$ hyperedges, each a random set of $k$ vertices. A colouring gives
# each vertex a spin $\sigma_i = \pm 1$, and must leave no hyperedge monochromatic. We take two colourings, or
# *copies*, of the same instance, so vertex $i$ carries the super-spin $X_i = (\sigma_i^1, \sigma_i^2)$, with
# the weight $\phi(X) = e^{\gamma \sigma^1 \sigma^2 / 2}$. Flipping one copy turns $\gamma$ into $-\gamma$, so
# we use $|\gamma|$.
#
# BP passes laws of $X_i$ between each vertex $i$ and the hyperedges $a \in \partial i$ that contain it:
#
# $$
# \eta_{i \to a}(X) \propto \phi(X) \prod_{b \in \partial i \setminus a} \hat\eta_{b \to i}(X), \qquad
# \hat\eta_{a \to i}(X) \propto \Pr[a \text{ is satisfied in both copies} \mid X_i = X],
# $$
#
# where the other vertices $j$ of $a$ are drawn independently from $\eta_{j \to a}$. The marginal $\mu_i(X)$
# is the first formula with no hyperedge left out. [01_replica_symmetric](01_replica_symmetric.ipynb) derives all this,
# with $\psi$ for $\hat\eta$ before it is normalised, and checks it by enumeration on a tree.
#
# The true measure is unchanged when all spins of both copies are flipped, so each spin is $\pm 1$ with equal
# probability. A fixed point of BP need not respect that. With $m_i^s = \sum_X \sigma^s \mu_i(X)$ the
# magnetisation of vertex $i$ in copy $s$, we measure the departure by
#
# $$
# \mathrm{FP} = \text{mean over } i \text{ and } s \text{ of } \sum_{\sigma = \pm 1} \left(\frac{1 + \sigma m_i^s}{2}\right)^2
# = \frac{1 + \overline{m^2}}{2}.
# $$
#
# A paramagnetic fixed point has $\mathrm{FP} = 1/2$. The paper calls any other *ferromagnetic*, although its
# magnetisations have random signs.
#
# ## In which order to update
#
# Take one copy, and give each message $\eta_{j \to a}$ a small magnetisation $m_j$. The hyperedge is violated
# when all the other spins equal $\sigma_i$, so
#
# $$
# \hat\eta_{a \to i}(\sigma) \propto 1 - \prod_{j} \frac{1 + \sigma m_j}{2}
# \;\propto\; 1 - \sigma\, \theta \sum_j m_j + O(m^2), \qquad \theta = \frac{1}{2^{k-1} - 1}.
# $$
#
# A vertex adds up these small terms from $\alpha k$ hyperedges on average, each with $k - 1$ inputs. If all
# messages are updated at once, two things follow.
#
# - A *random* perturbation has its variance multiplied by $\lambda = \alpha k (k-1) \theta^2$. The
#   Kesten–Stigum threshold is where $\lambda = 1$; notebook 01 finds it for two copies.
# - A *uniform* perturbation is multiplied by $-\alpha k (k-1) \theta = -\lambda / \theta$, which passes $-1$
#   long before.
#
# One parallel update in NumPy confirms both factors, for the degrees that an instance happens to have.

# %%
theta, graph = 1 / (2 ** (k - 1) - 1), Hypergraph.random(5000, k, 2, seed)


def parallel_update(m):
    """New magnetisations (hyperedges, k) of one copy's messages η, from the old ones."""
    plus, minus = (1 + m) / 2, (1 - m) / 2
    ratio = (1 - plus.prod(axis=1, keepdims=True) / plus) / (1 - minus.prod(axis=1, keepdims=True) / minus)
    field = np.log(ratio) / 2
    return np.tanh(np.bincount(graph.edges.ravel(), field.ravel())[graph.edges] - field)


inputs = (k - 1) * (graph.degrees[graph.edges] - 1).mean()  # αk(k - 1) on average
noise = 1e-6 * np.random.default_rng(seed).normal(size=graph.edges.shape)
assert np.isclose(parallel_update(noise).var() / noise.var(), inputs * theta**2, rtol=0.2)
assert np.isclose(parallel_update(np.full_like(noise, 1e-6)).mean() / 1e-6, -inputs * theta, rtol=1e-3)

# %% [markdown]
# So a parallel update overshoots: all the spins swing one way, then further the other way. The library
# updates the hyperedges one after the other. Each then sees the corrections made so far, and the swing never
# builds up. The paper leaves the remaining choices open. Ours are:
#
# - each vertex starts from a random law on its four states, and there is no damping;
# - a run has converged when no marginal moves by $10^{-5}$ in a sweep, and is given up after `max_sweeps`;
# - it is *polarised* if it ends with $\mathrm{FP} - 1/2 \gt 10^{-5}$, and ferromagnetic if it has also converged.
#
# The densities are counted in round steps of about 1% of the single copy's threshold. Offset 0 is the first whole step
# above $\alpha_{\rm KS}$.
#
# Two cautions matter more as $k$ grows. Beyond the *first-moment bound* there are no solutions, although BP
# runs all the same. And an instance looks like a tree only if a vertex's $\alpha k (k-1)$ neighbours are few
# compared with $N$; otherwise BP fails well before $\alpha_{\rm KS}$.

# %%
step = float(f"{single.single_copy_kesten_stigum / 110:.1g}")
alpha_ks = {each: kesten_stigum(each).value for each in [*models, single]}


def density(model, offset):
    return round(step * max(math.ceil(alpha_ks[model] / step) + offset, 1), 6)


below, above, first_moment = density(model, -2), density(model, 0), single.first_moment_bound
say(
    rf"At $\gamma = {model.gamma:g}$, $\alpha_{{KS}} = {alpha_ks[model]:.3f}$, and we look most closely at $\alpha = {below:g}$ "
    f"and ${above:g}$. A vertex then has about {above * k * (k - 1):.0f} neighbours. The first-moment bound is {first_moment:.2f}."
)


# %%
def run_bp(model, n, alpha, instance, max_sweeps, seed, **options):
    """Draw an instance, run BP, and keep what the figures need."""
    graph = Hypergraph.random(n, model.k, alpha, seed)
    result = belief_propagation(model, graph, max_sweeps, seed + 1, **options)
    polarisation = result.marginals[:, -1] - result.marginals[:, 0]
    return {
        "seed": seed,
        "converged": result.converged,
        "fp": result.fp,
        "changes": result.changes.astype(np.float32),
        "mean": result.marginals.mean(axis=0),
        "covariance": np.cov(result.marginals.T),
        "counts": np.histogram(polarisation, bins=41, range=(-1, 1))[0],
        "reach": min(polarisation.max(), -polarisation.min()),
        "asymmetry": np.abs(result.marginals[:, 1] - result.marginals[:, 2]).max(),
    }


def survey(models, n, instances_at, label, task=run_bp):
    """A table of runs, with `instances_at[offset]` of them at each density."""
    points = [
        dict(model=model, n=n, alpha=alpha, instance=instance, max_sweeps=max_sweeps)
        for model in models
        for alpha, count in sorted({density(model, x): count for x, count in instances_at.items()}.items())
        for instance in range(count)
    ]
    table = pd.DataFrame(points).join(pd.DataFrame(sweep(task, points, seed=seed, label=label)))
    table = table.assign(gamma=[each.gamma for each in table.model], polarised=table.fp > 0.5 + 1e-5)
    return table.assign(ferromagnetic=table.converged & table.polarised)


runs = survey(models, n, dict.fromkeys([*offsets, -2, 0], instances), "BP")

# %% [markdown]
# ## Marginals against the RS prediction (Fig. 4)
#
# The RS solution gives the law of $\mu_i$ at a random vertex. We compare its mean and its standard deviation,
# the *spread*, with those over the vertices of all the instances. We keep the two kinds of fixed point apart, and take
# the runs that did not converge as they stood after their last sweep.

# %%
STATES = {3: "(+,+)", 1: "(+,−)", 2: "(−,+)", 0: "(−,−)"}  # bit s of the index is set when copy s is +1


def rs_moments(alpha):
    solution = replica_symmetric(model, alpha)
    for x, state in STATES.items():
        mean = solution.weights @ solution.marginals[:, x]
        spread = np.sqrt(solution.weights @ (solution.marginals[:, x] - mean) ** 2)
        yield alpha, "RS", state, "mean", mean, 0.0
        yield alpha, "RS", state, "spread", spread, 0.0


def bp_moments(alpha, kind, group):
    known = 1 if len(group) >= 5 else np.nan  # fewer runs can't show their scatter
    for x, state in STATES.items():
        means = np.stack(group["mean"])[:, x]
        variance = sample_mean(np.stack(group.covariance)[:, x, x] + (means - means.mean()) ** 2)
        spread = math.sqrt(variance.value)
        yield alpha, kind, state, "mean", means.mean(), known * sample_mean(means).error
        yield alpha, kind, state, "spread", spread, known * variance.error / (2 * spread)


close = runs[(runs.gamma == model.gamma) & runs.alpha.isin([below, above])]
kinds = np.select([close.ferromagnetic, close.converged], ["ferromagnetic", "paramagnetic"], "not converged")
close = close.assign(kind=kinds)
lower, upper = close[close.alpha == below], close[close.alpha == above]
rows = [*rs_moments(below), *rs_moments(above)]
for (alpha, kind), group in close.groupby(["alpha", "kind"]):
    rows += bp_moments(alpha, kind, group)
moments = pd.DataFrame(rows, columns=["alpha", "kind", "state", "moment", "value", "error"])
moment = moments.pivot(index=["alpha", "kind", "state"], columns="moment", values="value")

# %%
fig, axes = plt.subplots(2, sharex=True, sharey=True, figsize=(6.4, 5.4))
styles = {"RS": "oC6", "paramagnetic": "oC3", "ferromagnetic": "oC0", "not converged": "xC4"}
for ax, alpha in zip(axes, [below, above], strict=True):
    for place, (kind, style) in enumerate(styles.items()):
        if (count := sum(close.kind[close.alpha == alpha] == kind)) or kind == "RS":
            points = moment.loc[alpha, kind].loc[list(STATES.values())]
            label = f"BP, {kind}\n({count} of {instances})" if count else kind
            places = np.arange(4) + 0.12 * (place - 1.5)
            ax.errorbar(places, points["mean"], points["spread"], fmt=style, label=label)
    ax.set_title(rf"$k = {k}$, $\gamma = {model.gamma:g}$, $\alpha = {alpha:g}$, $N = {n}$")
    ax.set_ylabel(r"$\mu_i(X)$: mean and spread")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
axes[1].set(xticks=range(4), xticklabels=STATES.values(), xlabel=r"$X = (\sigma^1, \sigma^2)$")
report.figure(
    fig,
    "copies-fig4-bp-marginals",
    moments.assign(k=k, gamma=model.gamma, n=n, max_sweeps=max_sweeps),
    caption="The mean and the spread over vertices of the four marginals, in the RS solution and from BP, just below "
    "and just above the Kesten–Stigum threshold. Runs that did not converge are shown as they stood at the last sweep.",
)

# %% [markdown]
# The bars show the spread over vertices, not an uncertainty. In a paramagnetic fixed point it comes mostly
# from the varying number of hyperedges at a vertex. Polarised marginals have nearly the same means, but a wider
# spread in $(+,+)$ and $(-,-)$.
#
# ## Inside a ferromagnetic fixed point (Fig. 5)
#
# When the copies attract, that extra spread is an exchange of weight between the two aligned states: the
# copies polarise together. The sum $\mu_i(+,+) + \mu_i(-,-)$ varies little, and the difference can't exceed it. We take the
# first ferromagnetic instance at the higher density, or failing that at the lower.

# %%
example = close.sort_values(["ferromagnetic", "alpha"], ascending=False, kind="stable").iloc[0]
if not example.ferromagnetic:
    say("**No run reached a ferromagnetic fixed point; this is where the first one stopped.**")
bin_edges, width = np.linspace(-1, 1, len(example.counts) + 1, retstep=True)
centres, scale, aligned = bin_edges[:-1] + width / 2, n * width, example["mean"][[0, 3]].sum()
histogram = pd.DataFrame(dict(value=example.counts, error=np.sqrt(example.counts + 1))) / scale

# %%
fig, ax = plt.subplots()
ax.bar(centres, histogram.value, width, yerr=np.sqrt(example.counts) / scale, color="C5", log=True)
ax.axvline(-aligned, color="C6", ls=":")
ax.axvline(aligned, color="C6", ls=":", label=r"$\pm$ the mean of $\mu_i(+,+) + \mu_i(-,-)$")
ax.set(xlabel=r"$\mu_i(+,+) - \mu_i(-,-)$", ylabel="density of vertices")
setting = rf"$k = {k}$, $\gamma = {model.gamma:g}$, $\alpha = {example.alpha:g}$, $N = {n}$"
ax.set(xlim=(-1, 1), ylim=(0.5 / scale, None), title=f"{setting}: one instance, FP = {example.fp:.4f}")
fig.legend(loc="outside lower center")
identity = dict(k=k, gamma=model.gamma, n=n, alpha=example.alpha, instance=example.instance)
report.figure(
    fig,
    "copies-fig5-polarisation",
    histogram.assign(difference=centres.round(9), **identity),
    caption="Histogram of μ(+,+) − μ(−,−) over the vertices of one instance, on a logarithmic scale. "
    "The dotted lines bound the range that a constant sum of the two would allow.",
)

# %% [markdown]
# The scale is logarithmic: most vertices are polarised weakly, and a few strongly.
#
# ## Does every instance have a ferromagnetic fixed point?
#
# At its higher density the paper finds one "on all instances". A run can be polarised without having converged,
# so we count the two apart. For the runs that fail, we ask how loose a tolerance would have let them all pass.

# %%
failed = upper[~upper.converged]
text = (
    f"At k = {k}, γ = {model.gamma:g}, α = {above:g} and N = {n:,}, BP ends polarised on {upper.polarised.sum()} of "
    f"{instances} instances, and converges within {max_sweeps:,} sweeps on {upper.converged.sum()}."
)
if len(failed):
    last_move = np.median([changes[-1] for changes in failed.changes])
    text += (
        f" In the median failed run the last sweep still moves a marginal by {last_move:.1g}, and all would pass "
        f"as converged only at a tolerance of about {failed.changes.map(min).max():.1g}."
    )
report.finding("bp-above-threshold", text)

# %% [markdown]
# [11_bethe_hessian](11_bethe_hessian.ipynb) runs BP again with other starts, more sweeps, damping and a looser tolerance,
# and finds out, without BP, on which instances a ferromagnetic fixed point has branched off the paramagnet.
#
# The paper itself says of its Fig. 6 that few runs converge beyond the transition. So its "all instances" may mean all
# that converged, or the marginals wherever BP stopped. Its caption speaks of marginals and its text of fixed points,
# and the table at the end judges each as it stands.
#
# ## Convergence against the density (Fig. 6)
#
# We count the runs that converge and, among them, the ferromagnetic ones. Beside $\alpha_{\rm KS}$ we mark
# $\alpha_{\rm disc}$, where clusters with a large overlap appear discontinuously ([04_thresholds](04_thresholds.ipynb)).


# %%
def locate(search, models):
    """A threshold of each model, or NaN if it has none or the search can't tell."""
    points = [dict(model=each, precision=step / 10) for each in models]
    results = sweep(search, points, seed=seed, expected=(NoTransition,))
    return [math.nan if isinstance(result, Exception) else result.value for result in results]


def frequencies(table, keys, outcomes):
    """For each group of runs, the fraction that has each outcome."""
    rows = []
    for key, group in table.groupby(keys):
        for outcome in outcomes:
            share = binomial(group[outcome].sum(), len(group))
            rows.append([*key, outcome, share.value, share.error, len(group)])
    return pd.DataFrame(rows, columns=[*keys, "outcome", "value", "error", "trials"])


counts = {offset: second_instances if offset < -1 else slow_instances for offset in second_offsets}
both = pd.concat([runs, survey(models, second_n, counts, "BP, second size")], ignore_index=True)
keys = ["gamma", "n", "alpha"]
fractions = pd.concat(
    [frequencies(both, keys, ["converged"]), frequencies(both[both.converged], keys, ["ferromagnetic"])]
)
alpha_disc = dict(zip(models, locate(discontinuous_threshold, models), strict=True))


# %%
def mark(ax, thresholds):
    """Draw those of the thresholds (α, label, style) that are in view, and shade where there is no solution."""
    left, right = ax.get_xlim()
    for alpha, label, style in thresholds:
        if left < alpha < right:
            ax.axvline(alpha, label=label, **style)
    if first_moment < right:
        ax.axvspan(first_moment, right, color="0.92", zorder=0, label="no solutions")
    ax.set(xlim=(left, right), ylim=(-0.05, 1.05), xlabel=r"$\alpha$")
    ax.locator_params(axis="x", nbins=6)


KS_LINE, OTHER_LINE = dict(color="C0", ls="--"), dict(color="C3")
fig, axes = plt.subplots(len(models), 2, sharey=True, squeeze=False, figsize=(9, 0.6 + 3 * len(models)))
for (wide, near), each in zip(axes, models, strict=True):
    panel = fractions[fractions.gamma == each.gamma]
    for ax, shown in (wide, panel), (near, panel[panel.alpha >= density(each, -2)]):
        for (size, outcome), curve in shown.groupby(["n", "outcome"]):
            style = dict(fmt="s-") if outcome == "converged" else dict(fmt="o:", mfc="white")
            colour, label = "C6" if size == max(n, second_n) else "0.6", f"{outcome}, $N = {size}$"
            ax.errorbar(curve.alpha, curve.value, curve.error, color=colour, label=label, **style)
        mark(
            ax,
            [(alpha_ks[each], r"$\alpha_{KS}$", KS_LINE), (alpha_disc[each], r"$\alpha_{disc}$", OTHER_LINE)],
        )
    note = rf"; $\alpha_{{disc}} \approx {alpha_disc[each]:.1f}$" if alpha_disc[each] > 0 else ""
    wide.set(ylabel="fraction", title=rf"$k = {k}$, $\gamma = {each.gamma:g}${note}")
    near.set_title(r"the same, close to $\alpha_{KS}$")
lines = {label: line for ax in axes.flat for line, label in zip(*ax.get_legend_handles_labels(), strict=True)}
labels = sorted(lines, reverse=True)
fig.legend([lines[label] for label in labels], labels, loc="outside lower center", ncols=3)
report.figure(
    fig,
    "copies-fig6-bp-convergence",
    fractions.assign(k=k, max_sweeps=max_sweeps),
    caption="The fraction of instances on which BP converges (squares) and, among those, the fraction of ferromagnetic "
    "fixed points (circles), against the density, at two sizes. The right panels enlarge the drop near the Kesten–Stigum threshold. "
    f"A density has {instances} instances at N = {n:,}. At N = {second_n:,} it has {second_instances} far from the drop, and {slow_instances} near it.",
)

# %% [markdown]
# Where $\alpha_{\rm disc}$ comes first, BP does not feel it. The clusters that appear there are fixed points far
# from the paramagnetic one, and a random start has no overlap with any of them. Only the loss of *local*
# stability matters.
#
# We interpolate the density at which half the runs converge. Its error comes from redrawing the counts, and from the
# grid's spacing. It also depends on `max_sweeps`: a stable fixed point is approached in a time of order $1/(1 - \lambda)$, so
# any limit cuts off some runs just below $\alpha_{\rm KS}$, at any size. We call such a run *still settling* if
# its largest change halved from the second quarter of the run to the last.


# %%
def half_way(table):
    """Where the fraction converged first falls below 1/2; NaN if it doesn't within the grid."""
    groups = table.groupby("alpha").converged
    alphas, hits, trials = groups.sum().index.to_numpy(), groups.sum().to_numpy(), groups.size().to_numpy()

    def crossing(fraction):
        i = np.argmax(fraction < 0.5)
        return np.interp(0.5, fraction[[i, i - 1]], alphas[[i, i - 1]]) if i else np.nan

    redrawn = np.random.default_rng(seed).binomial(trials, (hits + 0.5) / (trials + 1), (400, len(trials)))
    scatter = pd.Series(map(crossing, redrawn / trials)).std()
    spacing = np.diff(alphas, prepend=np.nan)[np.argmax(hits < trials / 2)]
    return Estimate(crossing(hits / trials), math.hypot(scatter, spacing / math.sqrt(12)))


def still_settling(changes):
    _, second, _, last = np.array_split(changes, 4)
    return last.max(initial=0) < second.max(initial=0) / 2


def place(half):
    return "a density outside the grid" if math.isnan(half.value) else f"α = {half}"


alpha_bp = {key: half_way(group) for key, group in both.groupby(["gamma", "n"])}
sizes, stable = sorted([n, second_n]), both[both.alpha < both.model.map(alpha_ks)]
text = f"At k = {k}, half the runs of BP converge within {max_sweeps:,} sweeps "
text += "; and ".join(
    " and ".join(f"at {place(alpha_bp[each.gamma, size])} (N = {size:,})" for size in sizes)
    + f" for γ = {each.gamma:g}, where α_KS = {alpha_ks[each]:.3f}"
    for each in models
)
text += "."
if len(cut_off := stable[~stable.converged & (stable.n == sizes[1])]):
    text += (
        f" At N = {sizes[1]:,}, {sum(map(still_settling, cut_off.changes))} of the {len(cut_off)} runs that fail "
        "below α_KS were still settling when their sweeps ran out."
    )
report.finding("bp-convergence", text)

# %% [markdown]
# ## Does a single copy ever turn ferromagnetic?
#
# The paper stresses that BP on one copy never finds a ferromagnetic fixed point, in the paramagnetic phase or in the
# clustered one. We take those to end at the condensation threshold $\alpha_c$ ([14_complexity](14_complexity.ipynb)),
# and then look further, up to the single copy's own $\alpha_{\rm KS}$.


# %%
def run_single(model, n, alpha, instance, max_sweeps, seed):
    result = belief_propagation(model, Hypergraph.random(n, model.k, alpha, seed), max_sweeps, seed + 1)
    return {"converged": result.converged, "fp": result.fp}


single_offsets = [-22, -18, -14, -11, -9, -7, -4, -2, 0]
alone = survey([single], check_n, dict.fromkeys(single_offsets, check_instances), "one copy", run_single)
alone_fractions = frequencies(alone, ["alpha"], ["converged", "ferromagnetic"])
(alpha_c,) = locate(condensation_threshold, [single])

# %%
fig, ax = plt.subplots()
for (outcome, curve), style in zip(alone_fractions.groupby("outcome"), ["s-C6", "o:C1"], strict=True):
    ax.errorbar(curve.alpha, curve.value, curve.error, fmt=style, label=outcome)
mark(ax, [(alpha_c, r"$\alpha_c$", OTHER_LINE), (alpha_ks[single], r"$\alpha_{KS}$", KS_LINE)])
ax.set(ylabel="fraction of all instances", title=f"one copy, $k = {k}$, $N = {check_n}$")
fig.legend(loc="outside lower center", ncols=5)
report.figure(
    fig,
    "bp-single-copy",
    alone_fractions.assign(k=k, n=check_n, max_sweeps=max_sweeps),
    caption="The fractions of instances on which BP for a single copy converges, and on which it reaches a ferromagnetic "
    "fixed point, against the density. Beyond the first-moment bound, shaded, there are no solutions.",
)

# %%
uncondensed = alone[alone.alpha < alpha_c]
regions = {
    f"below condensation (α_c ≈ {alpha_c:.2f})": uncondensed,
    "in the condensed phase": alone[alone.alpha.between(alpha_c, first_moment)],
    f"beyond the first-moment bound ({first_moment:.2f}), where there are no solutions": alone[
        alone.alpha > first_moment
    ],
}
tally = "; ".join(
    f"{group.ferromagnetic.sum()} of {len(group)} runs {where}"
    for where, group in regions.items()
    if len(group)
)
text = f"At k = {k} and N = {check_n:,}, BP on a single copy reaches a ferromagnetic fixed point in {tally}."
report.finding("single-copy-ferromagnet", text)

# %% [markdown]
# One such run below $\alpha_c$ would contradict the paper, and a run could also be creeping towards the paramagnet so
# slowly that it seems to have stopped. So we check each without BP. The Bethe Hessian of
# [11_bethe_hessian](11_bethe_hessian.ipynb) has a negative eigenvalue if the paramagnet of that instance is unstable.


# %%
def curvature(model, n, alpha, instance, max_sweeps, seed):
    """With the arguments of `run_single`, it gets the same seed, and so the same instance."""
    return lowest_curvature(model, Hypergraph.random(n, model.k, alpha, seed))


suspects = alone[alone.ferromagnetic & (alone.alpha < first_moment)]
points = suspects[["model", "n", "alpha", "instance", "max_sweeps"]].to_dict("records")
saddles = suspects[np.less(sweep(curvature, points, seed=seed, label="Bethe Hessian"), 0)]
confirmed = saddles[saddles.alpha < alpha_c]
report.finding(
    "single-copy-check",
    f"The Bethe Hessian finds the paramagnet unstable on {len(saddles)} of the {len(suspects)} ferromagnetic instances "
    f"below the bound, and on {len(confirmed)} of the {uncondensed.ferromagnetic.sum()} below condensation.",
)

# %% [markdown]
# Ferromagnetic fixed points belong to the neighbourhood of a Kesten–Stigum threshold, and the smaller the instance,
# the wider that neighbourhood. For $k \ge 5$ a single copy has its threshold beyond the first-moment bound, far from
# the phases that the paper speaks of. The coupling brings it, and them with it, down to where solutions abound.
#
# ## The paper's claims beside our results
#
# They apply at $k = 5$ and $N = 10^4$, with $\gamma = 0.2$ and $0.01$. Most are in words, and we read the same word
# in the same way throughout: *close* is within 5%, *much larger* is more than twice, and *few* is under half. A claim
# about frequencies is left undecided with fewer instances than the paper's 50, unless one case settles it.

# %%
CLOSE, MUCH, PAPER_INSTANCES = 0.05, 2, 50
as_in_paper = (k, n, [each.gamma for each in models]) == (5, 10_000, [0.2, 0.01])
patient = max_sweeps >= 1000  # with fewer, runs fail that would have converged
enough = patient and instances >= PAPER_INSTANCES


def statement(claim, where, ours, holds, rule, decisive=enough, paper="yes"):
    report.claim(claim, f"copies, {where}", paper=paper, ours=ours, holds=holds, rule=rule, decisive=decisive)


if as_in_paper:
    claim = r"At $\gamma = 0.2$, $\alpha = 7.5$, a small fraction of the instances is ferromagnetic"
    ours = binomial(lower.ferromagnetic.sum(), instances)
    gap = ours - binomial(8, PAPER_INSTANCES)
    rule = "within 3 standard errors of the paper's 8 in 50, with the binomial errors of both"
    statement(claim, "Fig. 4", ours, abs(gap.value) < 3 * gap.error, rule, paper="0.16")

    claim = r"At $\alpha = 7.7$, BP marginals are ferromagnetic for all instances"
    ours = f"{upper.polarised.sum()} of {instances} are polarised, converged or not"
    statement(claim, "Fig. 4", ours, upper.polarised.all(), "FP exceeds 1/2 + 1e-5 wherever BP stops")

    claim = r"At $\alpha = 7.7$, a ferromagnetic fixed point is found on all instances"
    ours = f"on {upper.ferromagnetic.sum()} of {instances}; BP does not converge on {len(failed)}"
    rule = (
        "every run converges and is polarised; the paper may mean only those that converge, as in its Fig. 6"
    )
    statement(claim, "Sec. III.2", ours, upper.ferromagnetic.all(), rule)

if as_in_paper and any(lower.kind == "paramagnetic"):
    gap = (moment.loc[below, "paramagnetic"] / moment.loc[below, "RS"] - 1).abs().max(axis=None)
    claim, rule = "Paramagnetic BP marginals are compatible with RS", "every mean and spread within 5%"
    statement(claim, "Fig. 4", f"within {gap:.2%}", gap < CLOSE, rule, decisive=True)

# %%
if as_in_paper and len(magnets := upper[upper.ferromagnetic]) > 1:
    ratio = moment.loc[above, "ferromagnetic"] / moment.loc[above, "RS"]
    claim, gap = "The means of ferromagnetic marginals are close to RS", (ratio["mean"] - 1).abs().max()
    statement(claim, "Sec. III.2", f"within {gap:.2%}", gap < CLOSE, "every mean within 5%", decisive=True)

    claim = r"Their fluctuations in $\mu(+,+)$ and $\mu(-,-)$ are much larger than in RS"
    widening = ratio["spread"][["(+,+)", "(−,−)"]].min()
    statement(claim, "Sec. III.2", f"{widening:.1f} times", widening > MUCH, "more than twice", decisive=True)

    mean, covariance = np.stack(magnets["mean"]), np.stack(magnets.covariance)
    total = sample_mean(mean[:, 0] + mean[:, 3])
    report.claim(r"$\mu(+,+) + \mu(-,-)$ at $\alpha = 7.7$", "copies, Sec. III.2", paper="0.68", ours=total)

    claim = r"$\mu(+,+)$ and $\mu(-,-)$ are highly anticorrelated: their sum is almost constant"
    variation = np.sqrt(np.mean(covariance @ [1, 0, 0, 1] @ [1, 0, 0, 1])) / total.value
    correlation = np.mean(covariance[:, 0, 3] / np.sqrt(covariance[:, 0, 0] * covariance[:, 3, 3]))
    ours = f"correlation {correlation:.2f}; the sum spreads by {variation:.1%}"
    rule = "over the ferromagnetic fixed points, the spread of the sum is within 5% of its mean"
    statement(claim, "Sec. III.2", ours, variation < CLOSE, rule)

    claim, reach = r"On a given instance, $\mu(+,+) - \mu(-,-)$ spans the whole possible range", magnets.reach
    spanning = sum(reach > (1 - CLOSE) * total.value)
    ours = f"in {spanning} of {len(magnets)} fixed points; both tails reach {reach.min():.2f} to {reach.max():.2f}"
    rule = "in some fixed point, both tails come within 5% of the mean sum, which we take for the range"
    statement(claim, "Fig. 5", ours, spanning > 0, rule, decisive=enough or spanning > 0)

    claim, gap = "BP marginals are invariant under a permutation of the copies", magnets.asymmetry.max()
    rule = "μ(+,−) and μ(−,+) within 100 tolerances at each vertex of each ferromagnetic fixed point; a paramagnet can't differ"
    statement(claim, "App. A.2", f"within {gap:.0e}", gap < 1e-3, rule, decisive=True)

# %%
if as_in_paper:
    strong, weak = (alpha_bp[each.gamma, n] for each in models)
    strong_ks, weak_ks = (alpha_ks[each] for each in models)

    claim = r"At $\gamma = 0.2$ the BP transition is slightly below $\alpha_{KS}$"
    ours, gap = f"{place(strong)}, against {strong_ks:.3f}", strong_ks - strong.value
    rule = "at N = 10,000, half the runs converge at a density below it by 3 standard errors, and within 5%"
    decisive = enough and abs(gap) > 3 * strong.error
    statement(claim, "Fig. 6", ours, 0 < gap < CLOSE * strong_ks, rule, decisive)

    claim = r"At $\gamma = 0.01$ BP is again ruled by $\alpha_{KS}$"
    ours, gap = f"{place(weak)}, against {weak_ks:.3f}", abs(weak_ks - weak.value)
    rule = "at N = 10,000, half the runs converge at a density within 5% of it"
    statement(claim, "Fig. 6", ours, gap < CLOSE * weak_ks, rule, patient and math.isfinite(gap))

    claim, panel = r"At $\gamma = 0.01$, $\alpha_{disc}$ does not affect BP", both[both.gamma == 0.01]
    distance = panel.alpha - alpha_disc[models[1]]
    before, after = panel.converged[distance.between(-step, 0)], panel.converged[distance.between(0, step)]
    if len(before) and len(after):
        ours = f"{before.sum()} of {len(before)} runs converge just below it, {after.sum()} of {len(after)} just above"
        rule = "the fractions that converge within 0.1 on either side agree within 5%, both sizes together"
        statement(claim, "Fig. 6", ours, abs(after.mean() - before.mean()) < CLOSE, rule)

    claim, past = (
        "Past the BP transition few runs converge, and those are ferromagnetic",
        both.drop(stable.index),
    )
    converged, ferromagnetic = past.converged.sum(), past.ferromagnetic.sum()
    ours = f"{converged} of {len(past)} converge, {ferromagnetic} ferromagnetic"
    rule = "above the Kesten-Stigum threshold under half converge, and all of those are polarised"
    statement(claim, "Fig. 6", ours, ferromagnetic == converged < len(past) / 2, rule)

# %%
if as_in_paper and second_n > n:
    claim = r"The gap between the BP transition and $\alpha_{KS}$ may be a finite-size effect"
    larger = alpha_bp[0.2, second_n]
    ours, rise = f"{place(strong)} at N = {n:,}, {place(larger)} at {second_n:,}", larger - strong
    rule = "at γ = 0.2 it narrows with N by 3 standard errors; the limit on sweeps keeps part of it open"
    decisive = enough and abs(rise.value) > 3 * rise.error
    statement(claim, "Sec. III.2", ours, rise.value > 0, rule, decisive, paper="possibly")

    claim = "Ferromagnetic fixed points below the threshold could be a finite-size effect"
    shared = stable.groupby(["gamma", "alpha"]).filter(lambda x: x.n.nunique() == 2 and x.converged.all())
    if len(shared):
        small, large = (binomial(each.sum(), len(each)) for _, each in shared.groupby("n").ferromagnetic)
        ours, drop = f"a fraction {small} at N = {n:,}, {large} at {second_n:,}", small - large
        rule = "rarer at the larger size by 3 standard errors, over the densities of Fig. 6 where every run converges"
        decisive = enough and abs(drop.value) > 3 * drop.error
        statement(claim, "Sec. III.2", ours, drop.value > 0, rule, decisive, paper="possibly")

if as_in_paper and check_n == n:
    claim, none = "Coupling shrinks the range in which BP converges", half_way(alone)
    ours = f"one copy: {place(none)}; γ = 0.01: {place(weak)}; γ = 0.2: {place(strong)}"
    losses = none - weak, none - strong
    rule = "the density at which half the runs converge is below the single copy's by 3 standard errors"
    decisive = patient and all(abs(loss.value) > 3 * loss.error for loss in losses)
    statement(claim, "Sec. III.2", ours, all(loss.value > 0 for loss in losses), rule, decisive)

if k == 5 and len(uncondensed):
    claim = "BP on a single copy never finds a ferromagnetic fixed point, in the paramagnetic or the clustered phase"
    rule = "none below condensation, at the paper's N = 10,000 or more; the Bethe Hessian must confirm an exception"
    holds = not uncondensed.ferromagnetic.any()
    as_large = patient and check_instances >= PAPER_INSTANCES and check_n >= 10_000
    decisive = as_large and (holds or len(confirmed) > 0)
    statement(claim, "Sec. III.2", f"at N = {check_n:,}: {tally}", holds, rule, decisive, paper="never")
report.verdicts()
