# The paper profile: for each notebook, the parameters that differ from its own (quick) defaults.

01_replica_symmetric:
  steps: 256
  population: 10000
  runs: 16
  boundary_points: 24

02_one_step_rsb:

03_symmetry_reductions:
  hyperedges: 240000
  iterations: 24

04_thresholds:

05_finite_size_bp:
  instances: 50
  second_n: 100000
  second_instances: 50
  second_offsets: [-2, -1, 0]
  check_n: 10000
  check_instances: 25

06_compression:
  map_stride: 1

07_more_copies:

08_solvers:
  gammas: [0.0, 0.1, 0.2, 0.3, 0.5, 0.8]
  sizes: [2000, 10000]
  trials: [100, 50]
  decimation_n: 2000
  decimation_trials: 30

09_encoders:
  exact_bits: 28
  exact_messages: 300
  rates: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  message_bits: 1500
  tree_bits: 945
  messages: 6
  iterations: 2500
