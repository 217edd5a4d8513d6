"""What the benchmarks share: timing, tables, and the machine's own limits."""

import re
import time

import numba
import numpy as np

from replicalab.kernels import simd


def seconds(function, repeats=3):
    """Of this thread alone: idle BLAS threads spin for a while after a call."""
    times = []
    for _ in range(repeats):
        began = time.thread_time()
        function()
        times.append(time.thread_time() - began)
    return min(times)


def table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def _ns_per_operation(pairs):
    """On independent chains, in pairs of a multiply-add and a sum."""
    count, rounds = 2 * pairs, 10**7

    @numba.njit(fastmath={"contract"})
    def arithmetic(rounds):
        chains = simd.registers(count, simd.broadcast(0))
        for j in range(count):
            chains[j] = simd.broadcast(j)
        for _ in range(rounds):
            for j in range(pairs):
                chains[j] = chains[j] * 0.5 + 1
                chains[pairs + j] = chains[pairs + j] + 1
        total = simd.broadcast(0)
        for j in range(count):
            total += chains[j]
        return simd.lane_sum(total)

    return 1e9 * seconds(lambda: arithmetic(rounds)) / (count * rounds)


def ns_per_vector_operation():
    """With as many chains as fit in the registers: those of AVX-512 hold 24, and those of AVX2 hold 6."""
    return min(_ns_per_operation(pairs) for pairs in (12, 3))


def ns_per_streamed_byte():
    """Read and written, in an array far larger than the caches."""
    stream = np.ones(150_000_000, np.float32)
    return 1e9 * seconds(lambda: np.add(stream, 1, out=stream)) / stream.nbytes


@numba.njit
def _increment(values, places):
    for place in places:
        values[place] += 1


def ns_per_random_update(size):
    """Of one word in an array of `size` bytes, at places that are known ahead."""
    values = np.zeros(size // 4, np.uint32)
    places = np.random.default_rng(0).integers(len(values), size=10**7, dtype=np.uint32)
    return 1e9 * seconds(lambda: _increment(values, places)) / len(places)


def vector_share(kernel, *arguments):
    """Packed against scalar floating-point instructions in a kernel's machine code (x86 names)."""
    fresh = numba.njit(error_model="numpy")(kernel.py_func)  # cached code can't be inspected
    fresh(*arguments)
    (code,) = fresh.inspect_asm().values()
    found = re.findall(r"\tv?(?:add|sub|mul|div|max|fn?m(?:add|sub)\d+)([ps])[sd]\t.*%([xyz]mm)", code)
    packed = [register for kind, register in found if kind == "p"]
    return f"{len(packed)} packed (on {', '.join(sorted(set(packed)))}) and {len(found) - len(packed)} scalar"
