"""A working lossy code for binary messages, from any of the three decoders."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from replicalab.checks import Seed, check_fields, checked, one_of, whole
from replicalab.compression.decoders import AnyDecoder, OutputCommittee, Threshold
from replicalab.compression.exact import exact_codeword
from replicalab.compression.message_passing import message_passing_codeword
from replicalab.compression.network import Bits, Network, lattice_bias, lattice_window, random_inputs
from replicalab.compression.theory import Bias, shannon_distortion, zero_entropy

MAX_UNITS = 64
MAX_ENTRIES = 10**9  # message_bits × code_bits
MAX_SEARCH, DEFAULT_SEARCH = 2**44, 2**39  # message_bits × 2**code_bits

Length = Annotated[int, whole(2, 10**6)]
Iterations = Annotated[int, whole(1, 10**7)]
Method = Annotated[str, one_of("auto", "exact", "message passing")]


def _bits(name: str, values: ArrayLike, length: int) -> Bits:
    array = np.asarray(values)
    if array.shape != (length,):
        raise ValueError(f"{name} must be a flat array of length {length}; got shape {array.shape}")
    if not (binary := np.isin(array, (0, 1))).all():
        raise ValueError(
            f"{name} must be binary (True and False, or 1 and 0); got {array[~binary].tolist()[0]!r}"
        )
    return array.astype(bool)


@dataclass(frozen=True)
class Codec:
    """Compresses `message_bits` bits, each True with probability `p`, into `code_bits` bits.

    `seed` fixes the decoder's random inputs. The codec chooses its threshold `k`, and whether its output is
    `negated`. Given a `k`, it is the paper's decoder with that threshold, and is never negated.
    """

    decoder: AnyDecoder
    message_bits: Length
    code_bits: Length
    p: Bias = 0.5
    seed: Seed = 0
    k: Threshold | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        K, M, N = self.decoder.K, self.message_bits, self.code_bits
        if K > MAX_UNITS:
            raise ValueError(f"decoder must have K at most {MAX_UNITS} in a Codec; got {K}")
        if N % K or N < 2 * K:
            raise ValueError(f"code_bits must be a multiple of K = {K}, and at least {2 * K}; got {N}")
        if N > M:
            raise ValueError(f"code_bits must be at most message_bits = {M}; got {N}")
        if M * N > MAX_ENTRIES:
            raise ValueError(f"message_bits × code_bits must be at most {MAX_ENTRIES:,}; got {M * N:,}")
        if self.k is not None and not 1e-9 < lattice_bias(self.decoder, self.k, N // K) < 1 - 1e-9:
            raise ValueError(
                f"k must leave both outputs possible; at k = {self.k:g} this decoder is constant"
            )

    @functools.cached_property
    def _expected_distortion(self) -> float:
        """Real encoders do about as well as an ideal one with 80% of the rate. Kept off zero."""
        rate = 0.8 * self.code_bits / self.message_bits
        return max(shannon_distortion(self.p, rate), min(self.p, 1 - self.p) / 50)

    def _merit(self, k: float, negated: bool) -> float:
        """Part of the stable format. A low zero-entropy rate is good. So, for message passing, is a high
        sensitivity, which makes m = 0 unstable and lets the search start."""
        bias = lattice_bias(self.decoder, k, self.code_bits // self.decoder.K)
        variance = self.decoder.bias(k) * (1 - self.decoder.bias(k))
        if min(bias, 1 - bias, variance) < 1e-9:
            return -math.inf
        _, rate = zero_entropy(1 - bias if negated else bias, self.p, self._expected_distortion)
        ease = (self.decoder.sensitivity(k) / variance) ** (1 / 5) if self.code_bits > 32 else 1
        return float(f"{ease / rate:.7g}")  # so that equals tie on every machine, and the first wins

    @functools.cached_property
    def _design(self) -> tuple[float, bool]:
        if self.k is not None:
            return self.k, False
        K = self.decoder.K
        terms = K if isinstance(self.decoder, OutputCommittee) else self.code_bits // K
        ks = np.arange(terms % 2 + 1, min(terms, 7 * math.sqrt(terms)), 2) / math.sqrt(terms)
        choices = [(k, negated) for negated in (self.p < 0.5, self.p >= 0.5) for k in ks.tolist()]
        return max(choices, key=lambda choice: self._merit(*choice))

    @property
    def threshold(self) -> float:
        """The k in use. A chosen one lies halfway between two points of the lattice."""
        return self._design[0]

    @property
    def negated(self) -> bool:
        """Whether True is the paper's -1."""
        return self._design[1]

    @functools.cached_property
    def network(self) -> Network:
        """The finite decoder: inputs, window and output table."""
        K, n = self.decoder.K, self.code_bits // self.decoder.K
        window = lattice_window(self.decoder, self.threshold, n)
        outputs = self.decoder.outputs(self.threshold) ^ self.negated
        return Network(n, random_inputs(K, self.message_bits, n, self.seed), window, outputs)

    @checked
    def encode(self, bits: ArrayLike, method: Method = "auto", iterations: Iterations = 3000) -> Bits:
        """The codeword, shape (code_bits,). "auto" searches exactly if that takes seconds at most."""
        message, search = _bits("bits", bits, self.message_bits), self.message_bits << self.code_bits
        if method == "exact" and search > MAX_SEARCH:
            limit = (MAX_SEARCH // self.message_bits).bit_length() - 1
            raise ValueError(
                f"code_bits must be at most {limit} for an exact search on {self.message_bits} message bits; "
                f"got {self.code_bits}"
            )
        if method == "exact" or (method == "auto" and search <= DEFAULT_SEARCH):
            return exact_codeword(self.network, message)
        beta = math.log(1 / self._expected_distortion - 1)
        return message_passing_codeword(self.network, message, beta, iterations, self.seed)

    def decode(self, codeword: ArrayLike) -> Bits:
        """The reconstructed message, shape (message_bits,)."""
        return self.network.decode(_bits("codeword", codeword, self.code_bits))
