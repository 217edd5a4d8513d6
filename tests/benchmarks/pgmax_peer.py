"""Time PGMax on one instance. Run by bench_bp in an environment of its own: it never imports replicalab.

Usage: pgmax_peer.py INSTANCE.npz RESULT.npz
"""

import itertools
import sys
import time

import jax
import jax.extend
import numpy as np
from pgmax import fgraph, fgroup, infer, vgroup

DAMPING = 0.9  # PGMax updates all messages at once, which oscillates with less

jax.lib.xla_bridge = jax.extend.backend  # PGMax looks for `get_backend` where JAX used to keep it


def main(instance_file: str, result_file: str) -> None:
    instance = np.load(instance_file)
    edges, log_coupling, n = instance["edges"], instance["log_coupling"], int(instance["n"])
    states = len(log_coupling)
    configurations = np.array(list(itertools.product(range(states), repeat=edges.shape[1])))
    some_plus = np.bitwise_or.reduce(configurations, axis=1) == states - 1
    some_minus = np.bitwise_and.reduce(configurations, axis=1) == 0

    variables = vgroup.NDVarArray(num_states=states, shape=(n,))
    graph = fgraph.FactorGraph(variable_groups=variables)
    scopes = [[variables[i] for i in edge] for edge in edges.tolist()]
    graph.add_factors(fgroup.EnumFactorGroup(scopes, factor_configs=configurations[some_plus & some_minus]))
    bp = infer.build_inferer(graph.bp_state, backend="bp")
    start = bp.init(evidence_updates={variables: np.tile(log_coupling, (n, 1))})

    sweeps = int(instance["sweeps"])
    run = jax.jit(lambda arrays: bp.run(arrays, num_iters=sweeps, damping=DAMPING, temperature=1.0))
    arrays, seconds = start, []
    for _ in range(4):  # the first includes compilation, and only the fastest counts
        began = time.process_time()
        arrays = jax.block_until_ready(run(arrays))
        seconds.append(time.process_time() - began)
    marginals = infer.get_marginals(bp.get_beliefs(arrays))[variables]
    np.savez(result_file, seconds_per_sweep=min(seconds) / sweeps, marginals=np.asarray(marginals))


if __name__ == "__main__":
    main(*sys.argv[1:])
