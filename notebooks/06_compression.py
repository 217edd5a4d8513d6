# %% [markdown]
# # Lossy compression by non-monotonic perceptrons
#
# Squeeze $M$ random bits into $N < M$ bits, and accept some errors in return. Shannon's theory says how few errors
# are possible. **Can a small neural network with random weights, used as the decoder, reach that bound?**
#
# It can, if the network answers the same to a codeword and to its mirror image, and if one threshold is tuned.
# We derive this for three networks at once, by the replica method, and then ask where the derivation can be
# trusted. Every figure of the paper is confirmed. But its conclusion that the solution is always stable is too strong:
# stability fails mostly where the source has more $+1$ than $-1$, and we map where.
#
# We follow Cousseau, Mimura, Omori and Okada, *Statistical mechanics of lossy compression for non-monotonic
# multilayer perceptrons* (arXiv:0807.4009). Equation numbers in brackets are theirs.
# [Notebook 09](09_encoders.ipynb) turns the theory into working codes. This notebook stands alone, and its symbols
# are this paper's: $k$, $y$, $M$ and $\phi$ do not mean what they mean in the notebooks on interacting copies.

# %%
import functools
import itertools
import math
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import binom, norm

from replicalab.checks import Seed, real, whole
from replicalab.compression import (
    CommitteeTree,
    OutputCommittee,
    ParityTree,
    best_rate,
    overlap_free_energy,
    saddle_points,
    shannon_points,
    shannon_rate,
    thermodynamics,
)
from replicalab.notebook import markdown_table, say, start
from replicalab.sweeps import sweep

SourceBias = Annotated[float, real(0.001, 0.999)]
Distortion = Annotated[float, real(1e-6, 0.5)]
Units = Annotated[int, whole(1, 1_000)]
OutputUnits = Annotated[int, whole(2, 10_000)]
Stride = Annotated[int, whole(1, 8)]

# %% tags=["parameters"]
p: SourceBias = 0.2  # probability that a source bit is +1
distortion: Distortion | None = None  # distortion in the worked example; by default half of min(p, 1 - p)
K: Units = 3  # hidden units of the committee tree in Figs. 4 and 5; odd
parity_K: Units | None = None  # hidden units of the parity tree in Fig. 3, odd or even; by default K
output_K: OutputUnits = 50  # hidden units of the output committee in Figs. 6 and 7
map_stride: Stride = 3  # the saddle equations are solved at every so many points of the map
seed: Seed = 0  # root of every random stream
out_dir: Path = Path("out")  # where figures are written

# %%
report = start("06_compression", globals())
rng = np.random.default_rng(seed)
parity, committee = ParityTree(parity_K or K), CommitteeTree(K)
D = distortion or min(p, 1 - p) / 2
if min(p, 1 - p) - D < 1e-6:
    raise ValueError(f"distortion must be below min(p, 1 - p) = {min(p, 1 - p):g}; got {D:g}")

# %% [markdown]
# ## The problem
#
# A *message* $y$ is $M$ independent bits $y^\mu = \pm 1$, each $+1$ with probability $p$. An encoder turns it into
# a *codeword* $s$ of $N$ bits, and a decoder turns $s$ into a reconstruction $\hat y$. The *rate* is $R = N/M$, and
# the *distortion* $D$ is the mean fraction of bits where $\hat y^\mu \ne y^\mu$. This is the paper's Fig. 1.

# %%
fig, ax = plt.subplots(figsize=(7, 1.5))
stages = ["message $y$\n$M$ bits", "encoder", "codeword $s$\n$N$ bits", "decoder", "$\\hat y$\n$M$ bits"]
for x, stage in enumerate(stages):
    box = {"boxstyle": "round,pad=0.6", "fc": "white", "ec": "C0"} if x % 2 else None
    ax.text(x, 0, stage, ha="center", va="center", bbox=box)
for x in range(4):
    ax.annotate("", (x + 0.66, 0), (x + 0.34, 0), arrowprops={"arrowstyle": "->"})
ax.plot([0, 0, 4, 4], [-0.35, -0.6, -0.6, -0.35], color="C1", lw=1)
ax.text(2, -0.85, "differ in $MD$ bits", ha="center", color="C1")
ax.set(xlim=(-0.4, 4.3), ylim=(-1, 0.4))
ax.axis("off")
report.figure(fig, "compression-fig1-encoder-decoder")

# %% [markdown]
# How low can $R$ be? Write $H_2(x) = -x \log_2 x - (1-x) \log_2 (1-x)$. There are about $2^{M H_2(p)}$ typical
# messages, and a reconstruction lies within distance $MD$ of at most $2^{M H_2(D)}$ of them. So $2^N$ codewords can
# cover them all only if $R$ is at least
#
# $$
# R(D) = H_2(p) - H_2(D). \qquad (2)
# $$
#
# This is the *Shannon bound*. It vanishes at $D = \min(p, 1-p)$, which is what always guessing the commoner bit gives.
#
# ## Three decoders
#
# Cut the codeword into $K$ blocks $s_1, \dots, s_K$ of $n = N/K$ bits. For each position $\mu$ of the message, draw
# random vectors $x_l^\mu$ of $n$ signs, once and for all. Hidden unit $l$ feels the *field*
# $u_l^\mu = s_l \cdot x_l^\mu / \sqrt{n}$. The non-monotonic function $f_k(u)$ is $+1$ if $|u| \le k$, and $-1$
# otherwise; $k$ is the *threshold*.
#
# | decoder | hidden unit $\tau_l$ | output $\hat y$ | |
# |---|---|---|---|
# | I, parity tree | $f_k(u_l)$ | $\prod_l \tau_l$ | (5) |
# | II, committee tree ($K$ odd) | $f_k(u_l)$ | $\mathrm{sgn} \sum_l \tau_l$ | (6) |
# | III, output committee | $\mathrm{sgn}(u_l)$ | $f_k(\sum_l \tau_l / \sqrt{K})$ | (7) |
#
# With $K = 1$, decoders I and II are both the non-monotonic *perceptron*. We say that a unit *fires* if $\tau_l = +1$.
# All three have the shape of the paper's Fig. 2.

# %%
fig, ax = plt.subplots(figsize=(6.4, 3))
node = {"ha": "center", "va": "center", "size": 12, "bbox": {"boxstyle": "circle", "fc": "white", "ec": "C0"}}
for x, unit in (-3, "1"), (-0.6, "2"), (3, "K"):
    for leaf in np.linspace(x - 0.9, x + 0.9, 5):
        ax.plot([leaf, x], [0, 1], "o-", color="C0", lw=1)
    ax.plot([x, 0], [1, 2], color="C6", lw=1)
    ax.text(x, 1, f"$\\tau_{unit}$", **node)
    ax.text(x, -0.3, f"$x_{unit}^\\mu$", ha="center", size=12)
    ax.text(x + 0.65, 0.5, f"$s_{unit}$", color="C0", size=12)
ax.text(0, 2, "$\\hat y^\\mu$", **node)
ax.text(1.2, 1, "$\\cdots$", **node | {"bbox": None})
for height, layer in enumerate(["$N$ random inputs", "$K$ hidden units", "output"]):
    ax.text(4.3, height, layer, va="center")
ax.set(xlim=(-4.1, 6.3), ylim=(-0.4, 2.3))
ax.axis("off")
report.figure(fig, "compression-fig2-tree-architecture")

# %% [markdown]
# The codeword plays the part of the network's weights. Here are the three decoders in NumPy, acting on fields
# whose last axis runs over the hidden units.


# %%
def f(u, k):
    return np.where(abs(u) <= k, 1, -1)


output = {
    ParityTree: lambda u, k: f(u, k).prod(axis=-1),
    CommitteeTree: lambda u, k: np.sign(f(u, k).sum(axis=-1)),
    OutputCommittee: lambda u, k: f(np.where(u >= 0, 1, -1).sum(axis=-1) / u.shape[-1] ** 0.5, k),
}


def name(decoder):
    kind = {ParityTree: "parity tree", CommitteeTree: "committee tree", OutputCommittee: "output committee"}[
        type(decoder)
    ]
    return "perceptron" if decoder.K == 1 else f"{kind}, K = {decoder.K}".replace("inf", "∞")


# %% [markdown]
# The ideal encoder (4) returns the codeword with the fewest errors $E(s)$. For a tiny code we can try them all.

# %%
units, n, M, k = 3, 5, 40, 0.9
codewords = np.array(list(itertools.product([-1, 1], repeat=units * n))).reshape(-1, units, n)
x, y = rng.choice([-1, 1], (M, units, n)), np.resize([1, -1], M)
fields = np.einsum("cli,mli->cml", codewords, x) / n**0.5
errors = {tree(units): (output[tree](fields, k) != y).sum(axis=1) for tree in output}
optima = {decoder: int((wrong == wrong.min()).sum()) for decoder, wrong in errors.items()}
pd.DataFrame(
    [(name(d), E.min(), optima[d]) for d, E in errors.items()],
    columns=["decoder", "fewest errors", "best codewords"],
)

# %% [markdown]
# The best codewords come in multiples of $2^K$ for decoders I and II, where any block $s_l$ can be reversed without
# a change, and in pairs $\pm s$ for decoder III. This *mirror symmetry* is the point of a non-monotonic $f_k$.
#
# ## A first calculation: independent codewords
#
# Treat the errors as an energy, with the partition function (11)
#
# $$
# Z = \sum_s e^{-\beta E(s)}.
# $$
#
# The free energy per source bit is $F = -\langle \ln Z \rangle / (\beta M)$, where the brackets average over $x$.
# The message stays fixed: only its number of ones matters, and that is $pM$ in a typical message. Suppose for now that
# different codewords give independent outputs, so that $Z$ stays near its mean and $\langle \ln Z \rangle \approx \ln \langle Z \rangle$.
#
# For large $n$ a field is a standard Gaussian, with density $\phi$ and upper tail $H(k) = \int_k^\infty \phi$. So
# $f_k(u) = +1$ with probability $r = 1 - 2H(k)$, and the *bias* $A = P(\hat y = +1)$ is a sum over the number $c$ of
# units that fire:
#
# $$
# A_{\rm I} = \frac{1 + (2r-1)^K}{2}, \qquad
# A_{\rm II} = \sum_{c > K/2} \binom{K}{c} r^c (1-r)^{K-c}, \qquad
# A_{\rm III} = 2^{-K} \sum_{|2c - K| \le k \sqrt{K}} \binom{K}{c}.
# $$
#
# These are the paper's $A_k$ (13), $B_k$ (20) and $C_k$ (27). The library calls them `bias`.

# %%
gaussian_fields = rng.standard_normal((200_000, units))
pd.DataFrame(
    [(name(d), (output[type(d)](gaussian_fields, k) == 1).mean(), d.bias(k)) for d in errors],
    columns=["decoder", "sampled", "formula"],
).round(3)

# %% [markdown]
# One source bit multiplies a codeword's weight by 1 if it comes out right, and by $e^{-\beta}$ if not. On average
# over $x$, a bit $+1$ or $-1$ gives
#
# $$
# Z_+ = A + e^{-\beta} (1-A), \qquad Z_- = 1 - A + e^{-\beta} A.
# $$
#
# There are $2^N$ codewords, $pM$ bits of the first kind and $(1-p)M$ of the second. Hence
#
# $$
# -\beta F = p \ln Z_+ + (1-p) \ln Z_- + R \ln 2, \qquad (12), (19), (26)
# $$
#
# the same for all three decoders. Compare it with the tiny code at $\beta = 1/4$. With so few inputs the fields are
# not Gaussian, so we measure $A$.


# %%
def minus_beta_F(A, p, beta, rate):
    e = np.exp(-beta)
    return p * np.log(A + e * (1 - A)) + (1 - p) * np.log(1 - A + e * A) + rate * np.log(2)


rows, messages = [], rng.permuted(np.tile(y, (100, 1)), axis=1)
for decoder in errors:
    decoded = output[type(decoder)](fields, k).astype(float)
    E = (M - decoded @ messages.T) / 2  # for each codeword and each of 100 messages
    formula = minus_beta_F((decoded == 1).mean(), 0.5, 0.25, units * n / M)
    rows.append((name(decoder), np.log(np.exp(-0.25 * E).sum(axis=0)).mean() / M, formula))
pd.DataFrame(rows, columns=["decoder", "ln Z / M, enumerated", "formula"]).round(3)

# %% [markdown]
# ## Zero entropy gives the Shannon bound
#
# The energy per source bit is $U = \partial(\beta F) / \partial \beta$, the distortion of a typical codeword at this
# temperature. The entropy $\Sigma = \beta (U - F)$ counts them: there are $e^{M \Sigma}$. Cooling lowers both, but a
# count cannot fall below one. Where $\Sigma$ reaches zero the system freezes, and $U$ at that point is the least
# distortion there is.
#
# Setting $U = D$ and $\Sigma = 0$ gives the rate that a bias $A$ needs:
#
# $$
# R(A, D) = \max_\beta \frac{-\beta D - p \ln Z_+ - (1-p) \ln Z_-}{\ln 2}.
# $$
#
# The maximum over $\beta$ is just the condition $U = D$. Now choose the best $A$. The derivative in $A$ vanishes if
# $p / Z_+ = (1-p) / Z_-$. Since $Z_+ + Z_- = 1 + e^{-\beta}$, this means $Z_+ = p (1 + e^{-\beta})$ and
# $Z_- = (1-p)(1 + e^{-\beta})$, and so
#
# $$
# \beta = \ln \frac{1-D}{D}, \qquad A = \frac{p - D}{1 - 2D}, \qquad R = H_2(p) - H_2(D). \qquad (15), (16), (17)
# $$
#
# That is Shannon's bound. Let two nested searches check the algebra.


# %%
def needed_rate(A):
    return -minimize_scalar(
        lambda beta: beta * D + minus_beta_F(A, p, beta, 0), bounds=(0, 40), options={"xatol": 1e-9}
    ).fun / np.log(2)


best = minimize_scalar(needed_rate, bounds=(0, 1), options={"xatol": 1e-10})
ideal_A, ideal_beta, ideal_rate = (p - D) / (1 - 2 * D), np.log((1 - D) / D), shannon_rate(p, D)
say(
    f"At $p = {p:g}$ and $D = {D:g}$ the search finds $A = {best.x:.6f}$ and $R = {best.fun:.6f}$. "
    f"The formulas give $A = {ideal_A:.6f}$ and $R = {ideal_rate:.6f}$."
)

# %% [markdown]
# The next figure cools a perceptron with the ideal bias, at the Shannon rate. Its entropy runs out just as its energy
# reaches $D$.

# %%
[perceptron_point] = shannon_points(ParityTree(1), p, D)
betas = ideal_beta * np.linspace(0.02, 1.6, 80)
states = pd.DataFrame(
    thermodynamics(ParityTree(1), perceptron_point.k, p, beta, ideal_rate) for beta in betas
)

fig, ax = plt.subplots()
for column, label in ("energy", "energy $U$"), ("entropy", "entropy $\\Sigma$"):
    [line] = ax.plot(betas, states[column].where(states.entropy >= -1e-12), label=label)
    ax.plot(betas, states[column], ":", color=line.get_color())
ax.plot([ideal_beta, ideal_beta], [0, D], "o", color="C6", label="$\\Sigma = 0$ and $U = D$")
ax.axhline(0, color="C6", lw=0.5)
ax.set(
    xlabel="$\\beta$",
    ylabel="per source bit",
    title=f"Freezing at the Shannon rate, $p = {p:g}$, $D = {D:g}$",
)
ax.legend()
table = states[["energy", "entropy"]].assign(p=p, D=D, beta=betas)
report.figure(
    fig, "compression-zero-entropy", table.melt(["p", "D", "beta"], var_name="quantity").assign(error=0)
)

# %% [markdown]
# The dotted parts are unphysical. The paper describes this step as the limit $\beta \to \infty$ (47), where the
# formula would give $U = 0$; the freezing is at the finite $\beta$ of its own (16), and its results are those of
# the finite $\beta$.
#
# ## Tuning the threshold
#
# A decoder meets the bound if some threshold $\hat k$ gives it the ideal bias.
#
# - **Parity tree.** We need $(2r-1)^K = (2p-1)/(1-2D)$, which is (18). For odd $K$ there is one root. For even $K$
#   there is none if $p < 1/2$, and there are two if $p > 1/2$.
# - **Committee tree.** $A$ rises steadily from 0 to 1 with $k$, so there is exactly one root, at every $K$.
# - **Output committee.** $A$ is a staircase in $k$, which usually steps over the ideal value. As $K \to \infty$ the
#   sum of signs becomes Gaussian, $A \to 1 - 2H(k)$ (40), and a root exists.
#
# `shannon_points` lists the roots. `best_rate` also answers where there is none.

# %%
decoders = [
    *map(ParityTree, [1, 2, 3]),
    *map(CommitteeTree, [3, 5]),
    *map(OutputCommittee, [2, 3, 50, math.inf]),
]
rows = [
    (name(d), len(shannon_points(d, p, D)), best_rate(d, p, D).k, best_rate(d, p, D).rate) for d in decoders
]
pd.DataFrame(rows, columns=["decoder", "roots", "best k", "rate"]).assign(Shannon=ideal_rate).round(4)

# %% [markdown]
# How much does the staircase cost? Its steps have heights of order $1/\sqrt{K}$, and $R(A, D)$ is quadratic about
# its minimum. So the gap to Shannon should fall like $1/K$, erratically, as steps happen to land near or far.

# %%
sizes = np.unique(np.r_[2:101, np.geomspace(100, 1e5, 91).round()]).astype(int)
cases = sorted({(p, D), (0.5, 0.1)})
rows = []
for (bias, loss), size in itertools.product(cases, [*sizes, math.inf]):
    decoder = OutputCommittee(size)
    gap = best_rate(decoder, bias, loss).rate - shannon_rate(bias, loss)
    rows.append((bias, loss, size, 0 if shannon_points(decoder, bias, loss) else max(gap, 1e-16)))
gaps = pd.DataFrame(rows, columns=["p", "D", "K", "value"])

# %%
fig, ax = plt.subplots()
floor = gaps.value[gaps.value > 0].min() / 10
for (bias, loss), curve in gaps.groupby(["p", "D"]):
    [line] = ax.loglog(
        curve.K, curve.value.where(curve.value > 0), ".", label=f"$p = {bias:g}$, $D = {loss:g}$"
    )
    exact = curve.K[curve.value == 0].clip(upper=1e6)
    ax.plot(exact, [floor] * len(exact), "v", color=line.get_color(), ms=6, fillstyle="none")
ax.plot(sizes, 1 / sizes, "--", color="C6", lw=1, label="$1/K$")
ax.plot([], [], "v", color="C6", ms=6, fillstyle="none", label="no gap")
ax.set_xticks(10.0 ** np.arange(1, 7), [f"$10^{power}$" for power in range(1, 6)] + ["$\\infty$"])
ax.set(xlabel="$K$", ylabel="best rate $- R(D)$", title="The output committee's gap to the Shannon bound")
fig.legend(loc="outside lower center", ncols=4)
report.figure(fig, "compression-output-committee-gap", gaps.assign(error=0))

# %% [markdown]
# The paper searched $K \le 100$ for an exact hit. The heights of the steps are rational, so we can search without
# rounding.


# %%
def exact_hits(p, D):
    ideal = (Fraction(p) - Fraction(D)) / (1 - 2 * Fraction(D))
    steps = [
        (K, sum(math.comb(K, c) for c in range(j, K - j + 1)))
        for K in range(2, 101)
        for j in range(K // 2 + 1)
    ]
    return [K for K, ways in steps if Fraction(ways, 2**K) == ideal]


hits = {bias: exact_hits(bias, "0.1") for bias in ("0.2", "0.5", "0.8")}
say(
    "At $D = 0.1$, the $K$ that have a $\\hat k$ are: "
    + "; ".join(f"{Ks or 'none'} for $p = {bias}$" for bias, Ks in hits.items())
    + "."
)

# %% [markdown]
# ## The replica calculation
#
# So far we *assumed* independent outputs. But two codewords that share most of their bits feel similar fields.
# The replica method takes that into account: compute $\langle Z^\nu \rangle$ for $\nu$ replicas $s^1, \dots, s^\nu$,
# and use $\langle \ln Z \rangle = \lim_{\nu \to 0} \ln \langle Z^\nu \rangle / \nu$.
#
# **The source bits.** On average over $x$, the fields $u_l^a$ of the replicas are Gaussian, and their covariance is
# the *overlap* $s_l^a \cdot s_l^b / n$. The replica-symmetric (RS) ansatz (51) gives all pairs and all units the
# same overlap $q$. Such fields can be built from a shared Gaussian $t_l$ and private ones $z_l^a$:
#
# $$
# u_l^a = \sqrt{q} t_l + \sqrt{1-q} z_l^a.
# $$
#
# Given $t = (t_1, \dots, t_K)$ the replicas are independent. Each has a bias $A(t)$, computed as before but with
# shifted and narrowed fields, and so a mean weight $Z_\pm(t)$. One source bit then contributes
# $\mathbb{E}_t Z_\pm(t)^\nu \approx 1 + \nu \mathbb{E}_t \ln Z_\pm(t)$, and all of them together $e^{\nu M G}$, with
#
# $$
# G(q) = p \mathbb{E}_t \ln Z_+(t) + (1-p) \mathbb{E}_t \ln Z_-(t).
# $$
#
# **The codewords.** How many sets of replicas have overlap $q$? Enforce each of the $\nu(\nu-1)/2$ overlaps with a
# multiplier $\hat q$. One bit of the codeword then contributes
#
# $$
# e^{-\hat q q \nu(\nu-1)/2} \sum_{s^1 \dots s^\nu} e^{\hat q \sum_{a<b} s^a s^b}
# = e^{-\hat q q \nu(\nu-1)/2 - \nu \hat q/2} \mathbb{E}_z \big( 2 \cosh \sqrt{\hat q} z \big)^\nu,
# $$
#
# where a Gaussian $z$ has undone the square $(\sum_a s^a)^2$. Keeping the first order in $\nu$ and adding both parts,
#
# $$
# -\beta F = G(q) + R \Big[ \mathbb{E}_z \ln 2 \cosh (\sqrt{\hat q} z) - \frac{\hat q (1-q)}{2} \Big].
# \qquad (53), (57), (61)
# $$
#
# This must be stationary in $\hat q$ and $q$, which gives the *saddle equations*
#
# $$
# q = \mathbb{E}_z \tanh^2 (\sqrt{\hat q} z), \qquad \hat q = -\frac{2}{R} G'(q). \qquad (55), (59), (63)
# $$
#
# For the perceptron, all this is a few lines. The library does the same with $K$ Gaussian integrals.

# %%
t, weights = np.polynomial.hermite_e.hermegauss(101)
weights /= weights.sum()
q_hat, k, beta, rate = 0.5, 0.9, 2.0, 0.4
q = weights @ np.tanh(q_hat**0.5 * t) ** 2
A = norm.cdf(k, q**0.5 * t, (1 - q) ** 0.5) - norm.cdf(-k, q**0.5 * t, (1 - q) ** 0.5)
G, spins = (
    weights @ minus_beta_F(A, p, beta, 0),
    weights @ np.log(2 * np.cosh(q_hat**0.5 * t)) - q_hat * (1 - q) / 2,
)
say(
    f"$F$ by hand: {-(G + rate * spins) / beta:.8f}. By the library: {overlap_free_energy(ParityTree(1), q, k, p, beta, rate):.8f}."
)

# %% [markdown]
# At $q = \hat q = 0$ this is the free energy of independent codewords. Is that the right saddle? Because the number
# of pairs $\nu(\nu-1)/2$ is negative as $\nu \to 0$, the physical saddle is the *maximum* of $F$ over $q$. Here is
# $F(q)$ at the best threshold, for a source and for its opposite.

# %%
overlaps, rows = np.linspace(0, 0.5, 51), []
fig, axes = plt.subplots(1, 2, figsize=(8.5, 3.6), sharey=True)
for ax, bias in zip(axes, (0.2, 0.8), strict=True):
    for decoder in ParityTree(1), ParityTree(3), CommitteeTree(3), OutputCommittee(math.inf):
        point = best_rate(decoder, bias, 0.1)
        arguments = point.k, bias, point.beta, point.rate
        excess = [overlap_free_energy(decoder, q, *arguments) - 0.1 for q in overlaps]
        [line] = ax.plot(overlaps, excess, label=name(decoder))
        saddle = max(saddle_points(decoder, *arguments), key=lambda saddle: saddle.free_energy)
        ax.plot(saddle.q, saddle.free_energy - 0.1, "o", color=line.get_color())
        rows.append(
            pd.DataFrame({"decoder": name(decoder), "p": bias, "q": overlaps, "value": np.round(excess, 12)})
        )
    ax.set(xlabel="$q$", ylim=(-0.002, 0.0012), title=f"$p = {bias}$, $D = 0.1$")
axes[0].set_ylabel("$F(q) - F(0)$")
axes[0].legend(loc="upper right")
report.figure(fig, "compression-free-energy-overlap", pd.concat(rows).assign(error=0))

# %% [markdown]
# The dots solve the saddle equations. On the left $q = 0$ wins, as the paper found. On the right it is still a
# saddle, but for three of the decoders it is a minimum, and one with $q > 0$ takes over. Its higher free energy
# means a higher distortion, so there the RS theory itself says that these thresholds miss the Shannon bound.
#
# ## The AT line
#
# To see when this happens, expand about $q = 0$. Let $\chi(u)$ be 1 where the output is $+1$, and 0 elsewhere. For
# small $q$, shifting and narrowing the fields changes the bias by
#
# $$
# A(t) - A = \sqrt{q} \sum_l h_l t_l + \frac{q}{2} \sum_{l, m} h_{lm} (t_l t_m - \delta_{lm}) + \dots,
# \qquad h_l = \mathbb{E}[\chi u_l], \qquad h_{lm} = \mathbb{E}[\chi (u_l u_m - \delta_{lm})].
# $$
#
# Mirror symmetry makes $\chi$ even, so $h_l = 0$. That is why $q = 0$ is a saddle at all: a monotonic perceptron
# has $h_l \ne 0$ and $G'(0) \ne 0$. What remains has mean zero and variance $S q^2 / 2$, where the *sensitivity* is
# $S = \sum_{l,m} h_{lm}^2$. Expanding $\ln Z_\pm$ to second order gives $G(q) = G(0) - R_{\rm AT} q^2 / 4$, with
#
# $$
# R_{\rm AT} = (1 - e^{-\beta})^2 \Big( \frac{p}{Z_+^2} + \frac{1-p}{Z_-^2} \Big) S.
# $$
#
# In the codewords' part $\hat q \approx q$, and the square bracket is $\ln 2 + q^2/4$. Together,
#
# $$
# F(q) - F(0) = \frac{R_{\rm AT} - R}{4 \beta} q^2 + \dots
# $$
#
# So $q = 0$ is stable if $R > R_{\rm AT}$. At $q = 0$ the Hessian has no terms that couple different pairs of
# replicas, so perturbations that break replica symmetry turn unstable at the same rate: this is the de
# Almeida–Thouless (AT) condition (72).
#
# It remains to find $S$. In decoders I and II each unit is even, so only $h_{ll}$ survives. It is the chance that
# unit $l$ decides the output (with a sign), times $\int_{-k}^{k} (u^2 - 1) \phi = -2k\phi(k)$:
#
# $$
# S_{\rm I} = K \big[ 2k\phi(k) (2r-1)^{K-1} \big]^2, \qquad
# S_{\rm II} = K \Big[ 2k\phi(k) \binom{K-1}{(K-1)/2} \big( r(1-r) \big)^{(K-1)/2} \Big]^2.
# $$
#
# In decoder III the sign of a field says nothing about its size, so $h_{ll} = 0$, and for $l \ne m$ we have
# $h_{lm} = (\mathbb{E}|u|)^2 \mathbb{E}[\chi \tau_l \tau_m]$ with $\mathbb{E}|u| = \sqrt{2/\pi}$. If at least
# $j = \lceil (K - k\sqrt{K})/2 \rceil$ units must fire for the output $+1$, and at least $j$ must not,
#
# $$
# S_{\rm III} = \frac{K(K-1)}{\pi^2 4^{K-2}} \Big[ \binom{K-2}{j-1} - \binom{K-2}{j-2} \Big]^2.
# $$
#
# For $K \to \infty$ the sum of signs is one Gaussian field, with the overlap $(2/\pi) \arcsin q$. So the limit is a
# perceptron whose $S$ is smaller by $(2/\pi)^2$; the paper could only approach it with $K = 50$. Check $S$ against
# its definition:


# %%
def sampled_sensitivity(decoder, k):
    u, chi = gaussian_fields, output[type(decoder)](gaussian_fields, k) == 1
    return (((u.T * chi) @ u / len(u) - chi.mean() * np.eye(units)) ** 2).sum()


pd.DataFrame(
    [(name(d), sampled_sensitivity(d, 1.2), d.sensitivity(1.2)) for d in errors],
    columns=["decoder", "sampled", "formula"],
).round(3)

# %% [markdown]
# ## The paper's figures
#
# For each distortion, tune $k$ and $\beta$, and compare the rate with $R_{\rm AT}$. The solution is stable where
# the rate lies above the AT line.
#
# Figs. 6 and 7 need a convention, since at finite $K$ the output committee has no $\hat k$ in general. We take
# $\hat k$ and $\beta$ from $K = \infty$ (41), and put them into the AT line of the finite $K$. The paper does not
# spell this out, but it gives what the captions describe. It makes sense only for large $K$, where the steps are fine;
# small committees appear, with their own best thresholds, in the map further down.


# %%
def rates(decoder, p, D):
    """The rate and the AT rate at the best threshold, or by the convention above."""
    borrows = isinstance(decoder, OutputCommittee)
    point = best_rate(OutputCommittee(math.inf) if borrows else decoder, p, D)
    return point.rate, thermodynamics(decoder, point.k, p, point.beta, point.rate).at_rate


def distortions(p):
    return min(p, 1 - p) * np.linspace(0.002, 0.998, 250)


# %%
def instability(decoder, p):
    """The ranges of D where the rate is below the AT line."""
    grid = distortions(p)
    unstable = np.array([np.less(*rates(decoder, p, D)) for D in grid])
    crossings = np.flatnonzero(np.diff(unstable))
    ends = [brentq(lambda D: np.subtract(*rates(decoder, p, D)), *grid[i : i + 2]) for i in crossings]
    ends = [0.0] * int(unstable[0]) + ends + [min(p, 1 - p)] * int(unstable[-1])
    return list(zip(ends[::2], ends[1::2], strict=True))


def in_words(ranges):
    return (
        "unstable for " + ", ".join(f"{low:.4g} < D < {high:.4g}" for low, high in ranges)
        if ranges
        else "stable at every D"
    )


# %%
STYLES = {"Shannon bound": "C0-", "best rate": "C2-", "AT line": "C1--", "AT line, K = ∞": "C6:"}


def at_line_curves(decoder, p, grid):
    curves = pd.DataFrame([rates(decoder, p, D) for D in grid], grid, ["best rate", "AT line"])
    curves.insert(0, "Shannon bound", [shannon_rate(p, D) for D in grid])
    if isinstance(decoder, OutputCommittee):
        curves["AT line, K = ∞"] = [rates(OutputCommittee(math.inf), p, D)[1] for D in grid]
    meets_bound = np.allclose(curves["best rate"], curves["Shannon bound"])
    return curves.drop(columns="best rate") if meets_bound else curves


def draw(ax, curves):
    for curve in curves:
        ax.plot(curves[curve], STYLES[curve], label=curve)
    ax.fill_between(curves.index, curves["AT line"], color="C1", alpha=0.12, lw=0, label="unstable side")
    ax.set(xlim=curves.index[[0, -1]], ylim=0)


# %%
def at_line_figure(decoder, p):
    curves, ranges = at_line_curves(decoder, p, distortions(p)), instability(decoder, p)
    fig, ax = plt.subplots()
    draw(ax, curves)
    ax.set(xlabel="$D$", ylabel="$R$", xlim=(0, min(p, 1 - p)), title=f"{name(decoder)}, p = {p:g}")
    fig.legend(loc="outside lower center", ncols=4)
    if ranges and ranges[0][0] > 0.95 * min(p, 1 - p):  # too narrow to see without a closer look
        draw(ax.inset_axes((0.6, 0.55, 0.37, 0.4)), curves.iloc[-15:])
    say(f"The solution is {in_words(ranges)}." + " No threshold meets the bound." * ("best rate" in curves))
    table = curves.round(12).reset_index(names="D").assign(K=decoder.K, p=p)
    return fig, table.melt(["K", "p", "D"], var_name="curve").assign(error=0)


# %% [markdown]
# **Fig. 3:** the parity tree, on the biased source.

# %%
fig, table = at_line_figure(parity, p)
report.figure(fig, "compression-fig3-parity-at-line", table)

# %% [markdown]
# **Fig. 4:** the committee tree, on the unbiased source.

# %%
fig, table = at_line_figure(committee, 0.5)
report.figure(fig, "compression-fig4-committee-at-line-unbiased", table)

# %% [markdown]
# **Fig. 5:** the committee tree, on the biased source.

# %%
fig, table = at_line_figure(committee, p)
report.figure(fig, "compression-fig5-committee-at-line-biased", table)

# %% [markdown]
# **Fig. 6:** the output committee, on the unbiased source, with our limit $K = \infty$ beside it.

# %%
fig, table = at_line_figure(OutputCommittee(output_K), 0.5)
report.figure(fig, "compression-fig6-output-committee-at-line-unbiased", table)

# %% [markdown]
# **Fig. 7:** the output committee, on the biased source.

# %%
fig, table = at_line_figure(OutputCommittee(output_K), p)
report.figure(fig, "compression-fig7-output-committee-at-line-biased", table)
say(f"At $K = \\infty$ it is {in_words(instability(OutputCommittee(math.inf), p))}.")

# %% [markdown]
# ## Two independent checks of the AT line
#
# We are about to disagree with the paper twice, so let us get $R_{\rm AT}$ in two ways that do not use $S$.
#
# **By quadrature.** Read the curvature of the full $F(q)$ from its values at small $q$.


# %%
def by_quadrature(decoder, k, p, beta):
    qs = np.linspace(0, 0.004, 5)
    F = [overlap_free_energy(decoder, q, k, p, beta, rate=1) for q in qs]
    return 1 + 4 * beta * np.polynomial.polynomial.polyfit(qs, F, 4)[2]


# %% [markdown]
# **By counting,** with no replicas and no Gaussians. $Z$ is sure to stay near its mean if $\langle Z^2 \rangle$ is
# dominated by pairs of unrelated codewords. The pairs with a small overlap $q$ are rarer than those by a factor
# $e^{-M R q^2 / 2}$. But their outputs have a covariance $C(q)$, which raises their joint weight on each source bit
# by a factor $1 + (1 - e^{-\beta})^2 C / Z_\pm^2$. They win if the logarithm of that, averaged over the source,
# exceeds $R q^2 / 2$. In general that shows only that this guarantee fails. But both sides are exact to order $q^2$, and
# the rate at which they balance is $R_{\rm AT}$, which is what we want to check.
#
# $C(q)$ is a binomial sum. In one unit, let $v$ be the part of $s \cdot x$ from the bits where the two codewords
# agree, and $w$ the rest. The two fields are $v + w$ and $v - w$, and both lie between `low` and `high` if $v$ is
# at least $|w|$ inside either end.


# %%
def joint_firing(decoder, k, q, n=4_000_000):
    """The 2 × 2 law of one unit's τ in two codewords."""
    low, high = np.clip(np.array(decoder.window(k)) * n**0.5, -n, n)

    def between(low, high, terms):  # the chance that a sum of so many random signs lies in a range
        return np.maximum(
            binom.cdf((terms + high) // 2, terms, 0.5)
            - binom.cdf(np.ceil((terms + low) / 2) - 1, terms, 0.5),
            0,
        )

    same, w = round(n * (1 + q) / 2), 2 * np.arange(-6000, 6001)
    one, both = between(low, high, n), between(w, w, n - same) @ between(low + abs(w), high - abs(w), same)
    return np.array([[1 - 2 * one + both, one - both], [one - both, both]])


# %% [markdown]
# The units are independent, so the joint law of all their $\tau$ is a Kronecker product.


# %%
def by_counting(decoder, k, p, beta, q=0.02):
    chi = decoder.outputs(k)[[sum(taus) for taus in itertools.product([0, 1], repeat=decoder.K)]]
    unrelated, close = (
        functools.reduce(np.kron, [joint_firing(decoder, k, overlap)] * decoder.K) for overlap in (0, q)
    )
    A, covariance, e = chi @ unrelated.sum(axis=1), chi @ (close - unrelated) @ chi, np.exp(-beta)
    Z = np.array([A + e * (1 - A), 1 - A + e * A])
    return [p, 1 - p] @ np.log1p((1 - e) ** 2 * covariance / Z**2) / (q**2 / 2)


# %% [markdown]
# ### A misprint in (38) and (39)
#
# The paper's AT lines (34) and (37) for decoders I and II are our formulas, rearranged. Its (39) for decoder III
# has $\sqrt{K-2}$ where we have $\sqrt{K}$. Here are all three as printed.


# %%
def as_printed(decoder, k, p, beta):
    K, e, A, unit = decoder.K, np.exp(beta), decoder.bias(k), 1 - 4 * norm.sf(k)
    y, shares = np.array([1, -1]), np.array([p, 1 - p])
    if isinstance(decoder, ParityTree):  # (34)
        ratio = unit ** (K - 1) / (e + 1 + (e - 1) * y * unit**K)
        return 8 / np.pi * K * k**2 * np.exp(-(k**2)) * (e - 1) ** 2 * shares @ ratio**2
    if isinstance(decoder, CommitteeTree):  # (36) and (37)
        taus = np.array([tau for tau in itertools.product([-1, 1], repeat=K) if sum(tau) > 0])
        starred = ((1 + taus * np.r_[unit - 4 * k * norm.pdf(k), [unit] * (K - 1)]) / 2).prod(axis=1).sum()
        return K * shares @ ((e - 1) * (A - starred) / (1 + (e - 1) * np.array([A, 1 - A]))) ** 2
    width = y * (K - 2) ** 0.5 * k  # (39)
    step = binom.pmf(np.ceil((K - width) / 2 - 1), K - 2, 0.5) - binom.pmf(
        np.floor((K + width) / 2), K - 2, 0.5
    )
    return (
        K * (K - 1) / np.pi**2 * (1 - e) ** 2 * shares @ (step / (e ** ((1 - y) / 2) - y * (1 - e) * A)) ** 2
    )


def ours(decoder, k, p, beta):
    return thermodynamics(decoder, k, p, beta, rate=1).at_rate


# %%
methods = {"as printed": as_printed, "ours": ours, "by quadrature": by_quadrature, "by counting": by_counting}
cases = {
    "(34)": (ParityTree(3), 1.2),
    "(37)": (CommitteeTree(3), 1.2),
    "(39)": (OutputCommittee(3), 0.7),
    "(39), K = 5": (OutputCommittee(5), 1.5),
}
at_rates = pd.DataFrame(
    {
        label: {key: method(d, k, 0.5, 2.0) for key, (d, k) in cases.items()}
        for label, method in methods.items()
    }
)
at_rates.round(5)

# %% [markdown]
# Both checks side with $\sqrt{K}$. The misprint matters only where it moves $j$ to another step. Does it in the
# paper's Figs. 6 and 7?

# %%
points = [
    (bias, best_rate(OutputCommittee(math.inf), bias, loss))
    for bias in (0.2, 0.5)
    for loss in distortions(bias)
]
arguments = [(OutputCommittee(50), point.k, bias, point.beta) for bias, point in points]
largest_change = max(abs(as_printed(*each) - ours(*each)) for each in arguments)
say(
    f"At $K = 50$ the misprint {'changes neither figure' if largest_change < 1e-10 else 'changes the figures'}."
)

# %% [markdown]
# ### Is the solution always stable?
#
# The paper concludes that it is. Within the range that it studies, $p \le 1/2$ and $K \ge 2$, we agree for
# decoders I and II:

# %%
trees = [*map(ParityTree, [2, 3, 4, 5, 9, 51]), *map(CommitteeTree, [3, 5, 9, 51])]
grid = [(bias, loss) for bias in np.arange(1, 11) / 20 for loss in distortions(bias)[::3]]
scan = pd.DataFrame(
    {
        "decoder": type(d).__name__,
        "K": d.K,
        "ratio": point.at_rate / point.rate,
        "gap": abs(point.rate - shannon_rate(*place)),
    }
    for d, place in itertools.product([*trees, OutputCommittee(math.inf)], grid)
    for point in shannon_points(d, *place)
)
scan.groupby("decoder").ratio.agg(["size", "max"]).set_axis(
    ["Shannon points", "largest R_AT / R"], axis=1
).round(3)

# %% [markdown]
# But the two-unit output committee, the one finite case that the paper finds optimal, turns unstable inside that
# range. So does the perceptron. And $p > 1/2$, which the paper treats as a relabelling, is a different problem,
# because $f_k$ gives $+1$ to the *middle* of the Gaussian: a rare $+1$ needs a thin slab, and a rare $-1$ needs the
# two tails, which are far more sensitive. Each row below is a Shannon point.

# %%
rows = []
for decoder, bias, loss in [
    (OutputCommittee(2), 0.5, 0.25),
    (ParityTree(1), 0.5, 0.45),
    (ParityTree(3), 0.8, 0.1),
    (CommitteeTree(3), 0.8, 0.1),
]:
    [point] = shannon_points(decoder, bias, loss)
    arguments = decoder, point.k, bias, point.beta
    row = {"decoder": name(decoder), "p": bias, "D": loss, "R": point.rate, "R_AT": point.at_rate}
    row |= {"by quadrature": by_quadrature(*arguments), "by counting": by_counting(*arguments)}
    rows.append(
        row
        | {"q": saddle_points(*arguments, point.rate)[-1].q, "range": in_words(instability(decoder, bias))}
    )
exceptions = pd.DataFrame(rows)
say(markdown_table(exceptions.round(5)))

# %% [markdown]
# In fairness to the authors, an instability at $p > 1/2$ does not limit the *scheme*: negate the decoder's output,
# and the stable solution at $1 - p$ applies. It limits the formulas as they stand.
#
# ## Where the theory holds
#
# Finally, the whole plane. At each $(p, D)$ we take the decoder's best threshold, Shannon's or not, and of two
# equally good ones the more stable. The AT condition is local, and a distant saddle might win without warning, so
# we also solve the saddle equations.


# %%
def winning_overlaps(decoder, p, distortions):
    points = [best_rate(decoder, p, D) for D in distortions]
    saddles = [saddle_points(decoder, point.k, p, point.beta, point.rate) for point in points]
    return [max(found, key=lambda saddle: saddle.free_energy).q for found in saddles]


mapped = [*map(ParityTree, [1, 2, 3]), *map(CommitteeTree, [3, 9]), *map(OutputCommittee, [2, 3, math.inf])]
ps = np.arange(1, 40) / 40
Ds = np.outer(np.minimum(ps, 1 - ps), np.r_[0.01, np.arange(1, 20) / 20, 0.99]).round(6)
ratios = {
    d: [
        [(b := best_rate(d, bias, loss)).at_rate / b.rate for loss in row]
        for bias, row in zip(ps, Ds, strict=True)
    ]
    for d in mapped
}
coarse = np.s_[19 % map_stride :: map_stride], np.s_[1:-1:map_stride]
tasks = [
    {"decoder": d, "p": float(bias), "distortions": row.tolist()}
    for d in mapped
    if d.K != 9
    for bias, row in zip(ps[coarse[0]], Ds[coarse], strict=True)
]
found = sweep(winning_overlaps, tasks, label="saddle points")

# %%
plane = pd.concat(
    pd.DataFrame(
        {"decoder": name(d), "p": ps.repeat(Ds.shape[1]), "D": Ds.ravel(), "R_AT / R": np.ravel(ratios[d])}
    )
    for d in mapped
).merge(
    pd.concat(
        pd.DataFrame({"decoder": name(task["decoder"]), "p": task["p"], "D": task["distortions"], "q": qs})
        for task, qs in zip(tasks, found, strict=True)
    ),
    how="left",
)

# %%
fig, axes = plt.subplots(2, 4, figsize=(11, 5.6), sharex=True, sharey=True)
for ax, decoder in zip(axes.flat, mapped, strict=True):
    shading = ax.contourf(
        ps[:, None] + 0 * Ds, Ds, ratios[decoder], [-1, 1, np.inf], colors=["C5", "C3"], alpha=0.4
    )
    here = plane[plane.decoder == name(decoder)]
    dots = ax.plot("p", "D", ".", data=here[here.q == 0], color="C0", ms=1.5)
    dots += ax.plot("p", "D", ".", data=here[here.q > 0], color="C1", ms=2 + map_stride)
    ax.set(title=name(decoder), xlim=(0, 1), ylim=(0, 0.5), xticks=[0, 0.5, 1], xlabel="$p$", ylabel="$D$")
    ax.label_outer()
labels = ["AT stable", "AT unstable", "$q = 0$ wins", "a saddle with $q > 0$ wins"]
fig.legend(shading.legend_elements()[0] + dots, labels, loc="outside upper center", ncols=4, markerscale=2)
table = plane.melt(["decoder", "p", "D"], var_name="quantity").dropna().round({"value": 6})
report.figure(fig, "compression-stability-map", table.assign(error=0))

# %%
solved = plane.dropna()
stable = solved["R_AT / R"] < 1
say(
    f"A saddle with $q > 0$ wins at {(solved.q[~stable] > 0).sum()} of the {(~stable).sum()} unstable points where the "
    f"saddle equations were solved, and at {(solved.q[stable] > 0).sum()} of the {stable.sum()} stable ones. "
    "For nine hidden units only the AT condition is drawn."
)

# %% [markdown]
# Where $q = 0$ is unstable, its rate is still a lower bound, since $\langle \ln Z \rangle \le \ln \langle Z \rangle$
# for each message. The saddle with $q > 0$ is only the next guess: it gives all units one overlap, and we have not
# tested it against replica symmetry breaking.
#
# ## The paper's claims
#
# Each verdict is computed from the results above. First, the bound and the thresholds that meet it.


# %%
def claim(statement, place, ours, holds, rule, paper="yes", slip=False):
    report.claim(
        statement, f"compression, {place}", paper=paper, ours=ours, holds=bool(holds), rule=rule, slip=slip
    )


claim(
    "At the best bias, the zero-entropy rate is Shannon's",
    "eqs. (15)–(17)",
    f"R = {best.fun:.6f} at p = {p:g}, D = {D:g}",
    abs(best.fun - ideal_rate) < 1e-8,
    "a numerical search over bias and β gives the rate within 1e-8",
    paper=f"R = {ideal_rate:.6f}",
)

# %%
for statement, place, family in [
    (
        "The parity tree with odd $K$ meets the Shannon bound",
        "Sec. IV.1",
        [ParityTree(size) for size in (3, 5, 9, 51)],
    ),
    ("The committee tree always has a $\\hat k$, and meets the bound", "Sec. V.2", trees[-4:]),
    (
        "The output committee meets the bound as $K \\to \\infty$",
        "eqs. (40), (41)",
        [OutputCommittee(math.inf)],
    ),
]:
    rows = scan[(scan.decoder == type(family[0]).__name__) & scan.K.isin([d.K for d in family])]
    met, total = (rows.gap < 1e-10).sum(), len(family) * len(grid)
    claim(
        statement,
        place,
        f"at {met} of {total} points",
        met == total,
        "one root, within 1e-10 of the bound, on a grid with p ≤ 1/2",
    )

# %%
roots = [{len(shannon_points(ParityTree(size), bias, 0.1)) for size in (2, 4, 50)} for bias in (0.2, 0.8)]
claim(
    "An even parity tree has a $\\hat k$ for $p > 1/2$, but not for $p < 1/2$",
    "eq. (18)",
    f"{min(roots[1])} roots and {max(roots[0])}",
    roots[0] == {0} and 0 not in roots[1],
    "roots counted for K = 2, 4, 50 at D = 0.1, p = 0.8 and 0.2",
)
two_units = {OutputCommittee(2).bias(k) for k in np.linspace(0.001, 1.414, 100)}
claim(
    "At $p = 1/2$, the output committee with $K = 2$ is optimal for $0 < k < \\sqrt{2}$",
    "Sec. V.3",
    f"bias {max(two_units):g} throughout",
    np.allclose(list(two_units), 0.5),
    "the bias is 1/2 at 100 thresholds",
)

# %%
claim(
    "At $p = 1/2$, the output committee has no $\\hat k$ for $2 < K \\le 100$",
    "Sec. V.3",
    f"only K in {hits['0.5']}",
    hits["0.5"] == [2],
    "exact rational search",
)
claim(
    "At $p = 0.2$, $D = 0.1$, the output committee has no $\\hat k$ for $K \\le 100$",
    "Sec. V.3",
    f"{len(hits['0.2'])} found",
    not hits["0.2"],
    "exact rational search",
)

# %%
claim(
    "At least $2^K$ best codewords for decoders I and II, and 2 for III",
    "Sec. VI",
    ", ".join(map(str, optima.values())),
    np.all(np.array(list(optima.values())) >= [8, 8, 2]),
    "all codewords enumerated at K = 3, N = 15",
    paper="at least 8, 8, 2",
)
frozen = thermodynamics(ParityTree(1), perceptron_point.k, p, 99, ideal_rate).energy
claim(
    "The energy tends to $D$ as $\\beta \\to \\infty$",
    "eq. (47)",
    f"it tends to {frozen:.6f}, and is D at the β of (16)",
    math.isclose(frozen, D),
    "the energy (14) at β = 99 equals D",
    slip=True,
)

# %% [markdown]
# Next, the AT lines and the figures.

# %%
for equation, kind in ("(34)", "parity tree"), ("(37)", "committee tree"), ("(39)", "output committee"):
    row = at_rates.loc[equation]
    claim(
        f"The AT line of the {kind}, at $K = 3$, $k = {cases[equation][1]}$, $p = 1/2$, $\\beta = 2$",
        f"eq. {equation}",
        f"{row['by quadrature']:.5f} by quadrature, {row['by counting']:.3f} by counting",
        np.allclose(row["as printed"], row[["by quadrature", "by counting"]], rtol=0.01),
        "the printed formula is within 1% of both",
        paper=f"{row['as printed']:.5f}",
        slip=equation == "(39)" and largest_change < 1e-10,
    )
unbiased = max(rates(ParityTree(size), 0.5, loss)[1] for size in (2, 3, 4, 9) for loss in distortions(0.5))
claim(
    "At $p = 1/2$, the parity tree's AT line is $R = 0$",
    "Sec. V.1",
    f"R = {unbiased:.6f}",
    unbiased < 1e-12,
    "below 1e-12 for K = 2, 3, 4, 9",
    paper="R = 0",
)

# %%
drawn = {
    3: (parity, p),
    4: (committee, 0.5),
    5: (committee, p),
    6: (OutputCommittee(output_K), 0.5),
    7: (OutputCommittee(output_K), p),
}
papers = {3: (3, 0.2), 4: (3, 0.5), 5: (3, 0.2), 6: (50, 0.5), 7: (50, 0.2)}
for number, (decoder, bias) in drawn.items():
    if (decoder.K, bias) == papers[number]:
        ranges = instability(decoder, bias)
        narrow = len(ranges) == 1 and ranges[0][0] > 0.95 * bias
        stated = "unstable only very near D = p" if number == 7 else "stable at every D"
        rule = "one unstable range, above D = 0.95 p" if number == 7 else "R exceeds R_AT at 250 distortions"
        claim(
            f"Stability of the {name(decoder)}, $p = {bias}$",
            f"Fig. {number}",
            in_words(ranges),
            narrow if number == 7 else not ranges,
            rule,
            paper=stated,
        )

# %% [markdown]
# Last, the general statements about stability.

# %%
for kind, statement, place in [
    ("ParityTree", "Parity trees with other $K \\ge 2$ are stable for $p \\le 1/2$", "Sec. V.1"),
    ("CommitteeTree", "Committee trees with higher $K$ are stable for $p \\le 1/2$", "Sec. V.2"),
    ("OutputCommittee", "The output committee with $K = \\infty$ is stable for $p \\le 1/2$", "Sec. V.3"),
]:
    worst = scan.ratio[scan.decoder == kind].max()
    claim(
        statement,
        place,
        f"R_AT / R is at most {worst:.3f}",
        worst < 1,
        "R exceeds R_AT at every Shannon point of a grid",
    )

# %%
studied = solved[
    (solved.p <= 0.5)
    & solved.decoder.isin(map(name, [ParityTree(3), CommitteeTree(3), OutputCommittee(math.inf)]))
]
claim(
    "The saddle equations give $q = 0$ (trees with $K = 3$, output committee with $K = \\infty$; $p \\le 1/2$)",
    "Appendix A",
    f"at {(studied.q == 0).sum()} of {len(studied)} points",
    (studied.q == 0).all(),
    "q = 0 has the highest free energy of all saddles",
)

# %%
failing = exceptions[
    (exceptions[["R_AT", "by quadrature", "by counting"]].min(axis=1) > exceptions.R)
    & (exceptions.decoder != "perceptron")
]
claim(
    "The RS solution is always stable",
    "Sec. VI",
    "; ".join(f"{row.decoder}, p = {row.p}: {row.range}" for row in failing.itertuples()),
    failing.empty,
    "no Shannon point is unstable by formula, by quadrature and by counting",
)
report.verdicts()
