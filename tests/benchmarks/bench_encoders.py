"""Both encoders against their baselines, in CPU time. An argument sets the number of messages a case."""

import itertools
import os
import sys
import time

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # idle BLAS threads would count as CPU time

import numpy as np

from replicalab.compression import Codec, CommitteeTree, OutputCommittee, ParityTree, shannon_distortion
from replicalab.compression.message_passing import _multiply, _pack, _zeros
from replicalab.estimates import sample_mean

TARGETS = {  # at p = 0.5, and at p = 0.2 (of which p = 0.8 is the exact mirror image)
    ParityTree(1): (0.162, 0.070),
    ParityTree(3): (0.240, 0.073),
    CommitteeTree(3): (0.176, 0.075),
    OutputCommittee(3): (0.203, 0.083),
}
M, N = 2500, 999
rng = np.random.default_rng(2008)


def timed(call, *arguments):
    started = time.process_time()
    result = call(*arguments)
    return time.process_time() - started, result


def fastest(repeats, call, *arguments):
    return min(timed(call, *arguments)[0] for _ in range(repeats))


def message(length, p):
    return rng.permutation(length) < round(p * length)


def numpy_search(codec, bits, signs):
    """A perceptron's fewest errors, by BLAS on blocks that fit in cache. Listing `signs` is not timed."""
    x = np.where(codec.network.unpacked()[0], 1, -1).astype(np.float32)
    fires = bits != codec.negated
    return min(
        ((abs(x @ block.T) <= codec.network.window[1]) != fires[:, None]).sum(axis=0, dtype=np.uint8).min()
        for block in np.split(signs, len(signs) // 4096)
    )


def trellis_distortion(bits, states=4096):
    """The peer: Viterbi's algorithm on a random trellis that emits 5 bits for each 2 that it reads."""
    labels, cost = rng.integers(32, size=(4, states), dtype=np.uint8), np.full(states, 10_000, np.int16)
    cost[0] = 0  # a fixed start, so that the rate is exactly 2/5
    for word in np.packbits(bits.reshape(-1, 5), axis=1, bitorder="little")[:, 0]:
        cost = (cost.reshape(4, -1).repeat(4, axis=1) + np.bitwise_count(labels ^ word)).min(axis=0)
    return cost.min() / len(bits)


def exact_table():
    codec, bits = Codec(ParityTree(1), 50, 20), message(50, 0.5)
    signs = (2 * (np.arange(2**20)[:, None] >> np.arange(20) & 1) - 1).astype(np.float32)
    assert numpy_search(codec, bits, signs) == (codec.decode(codec.encode(bits)) != bits).sum()
    slow, fast = fastest(3, numpy_search, codec, bits, signs), fastest(20, codec.encode, bits)
    print("| exact search, N = 20 | NumPy | library | ratio | target |\n|---|---|---|---|---|")
    print(f"| perceptron, M = 50 | {slow * 1e3:.0f} ms | {fast * 1e3:.2f} ms | {slow / fast:.0f}× | ≥ 100× |")
    print("\n| exact search, M = 64 | N | seconds | distinct codewords a second |\n|---|---|---|---|")
    for decoder, length, pinned in zip(TARGETS, (28, 30, 30, 27), (1, 3, 3, 1), strict=True):
        seconds = fastest(3, Codec(decoder, 64, length).encode, message(64, 0.5))
        print(f"| {decoder} | {length} | {seconds:.3f} | {2 ** (length - pinned) / seconds:.2g} |")


def product_table():
    print("\n| signs × 16 vectors | BLAS | library | ratio | ns a table look-up |\n|---|---|---|---|---|")
    for rows, columns in (250, 100), (M, N), (10 * M, 4 * N):
        signs = rng.integers(2, size=(1, rows, columns), dtype=bool)
        packed, matrix = _pack(signs), np.where(signs[0], np.float32(1), np.float32(-1))
        x, repeats = _zeros(1, 32 * packed.shape[1]), 3 + 10**8 // signs.size
        slow = fastest(repeats, np.matmul, matrix, x[0, :columns])
        fast = fastest(repeats, _multiply, packed, x, _zeros(1, rows), _zeros(1024))
        times = f"{slow * 1e6:.0f} µs | {fast * 1e6:.0f} µs"
        print(f"| {rows} × {columns} | {times} | {slow / fast:.1f}× | {fast * 1e9 / packed.size:.2f} |")


def distortion_table(messages):
    print(f"\n| {messages} messages, M = {M}, N = {N} | p | D | target | Shannon | seconds each |")
    print("|---|---|---|---|---|---|")
    for (column, p), decoder in itertools.product(enumerate([0.5, 0.2]), TARGETS):
        Codec(decoder, M, N, p).encode(message(M, p), iterations=1)  # compiles
        seconds, found = [], []
        for seed in range(1000, 1000 + messages):
            codec, bits = Codec(decoder, M, N, p, seed), message(M, p)
            spent, codeword = timed(codec.encode, bits)
            seconds.append(spent)
            found.append((codec.decode(codeword) != bits).mean())
        limits = f"≤ {TARGETS[decoder][column]:.3f} | {shannon_distortion(p, N / M):.4f}"
        print(f"| {decoder} | {p} | {sample_mean(found)} | {limits} | {np.mean(seconds):.2f} |", flush=True)
    seconds, found = zip(*(timed(trellis_distortion, message(M, 0.5)) for _ in range(50)), strict=True)
    print(f"| peer: trellis code, 4096 states | 0.5 | {sample_mean(found)} | | | {np.mean(seconds):.2f} |")


if __name__ == "__main__":
    exact_table()
    product_table()
    distortion_table(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
