# The paper profile. It fixes every parameter, so that editing a notebook's defaults can't change figures/.

01_replica_symmetric:
  k: 5
  gamma: 0.2
  alpha: null
  gammas: [0.0, 0.2, 0.375, 1.0]
  seed: 0
  steps: 256

02_one_step_rsb:
  k: 5
  gamma: 0.01
  middle_gamma: 0.2
  alphas: null
  gamma_max: 0.7
  starts: ["HO", "LO"]
  steps: 40
  sweeps: 500
  seed: 0
  population: 40000

03_symmetry_reductions:
  k: 5
  copies: 3
  gamma: 0.2
  most_copies: 8
  seed: 0
  hyperedges: 240000
  iterations: 24

# A member has about three times the variance of an element of the paper's algorithm, so 350,000 match its 10⁵.
04_thresholds:
  k: 5
  copies: 2
  gamma: 0.01
  runs: 3
  seed: 0
  gammas: [0.005, 0.02, 0.03, 0.04, 0.05, 0.07, 0.085, 0.1, 0.14, 0.17, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7,
           0.85, 1.0]
  precision: 0.001
  population: 350000

05_finite_size_bp:
  k: 5
  gammas: [0.2, 0.01]
  max_sweeps: 1000
  n: 10000
  offsets: [-9, -8, -6, -4, -2, -1.5, -1.25, -1, 0]
  seed: 0
  instances: 50
  second_n: 100000
  second_instances: 5
  slow_instances: 5
  second_offsets: [-9, -8, -4, -2, -1, -0.75, 0]
  check_n: 10000
  check_instances: 50

06_compression:
  p: 0.2
  distortion: null
  K: 3
  parity_K: null
  output_K: 50
  seed: 0

07_more_copies:
  k: 5
  copies: [2, 3, 4]
  other_ks: [4, 6]
  seed: 0
  gammas: [-1.0, -0.5, -0.2, -0.12, -0.08, -0.04, 0.0, 0.01, 0.02, 0.1, 0.2, 0.3, 0.6, 1.0]
  few_gammas: [-0.4, -0.1, -0.05, 0.0]
  other_gammas: [0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.5, 1.0]
  steps: 20
  precision: 0.004

08_solvers:
  k: 5
  work: 8000
  other_works: [500, 2000, 32000]
  probe_gamma: 0.2
  seed: 0
  gammas: [0.0, 0.2, 0.5, 0.8]
  sizes: [2000, 1000, 8000]
  trials: [40, 100, 24]
  tuning_instances: 1
  decimation_n: 1000
  decimation_trials: 20

09_encoders:
  beam: 65536
  p: 0.2
  rate: 0.4
  K: 3
  seed: 0
  exact_bits: 26
  exact_messages: 200
  rates: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  message_bits: 900
  tree_bits: 945
  messages: 4
  iterations: 1000

10_locked_copies:
  k: 5
  gamma: 0.04
  seed: 0
  population: 10000
  runs: 16
  boundary_points: 24

11_bethe_hessian:
  k: 5
  gamma: 0.2
  n: 2000
  instances: 12
  max_sweeps: 1000
  check_alpha: 7.7
  check_n: 10000
  check_instances: 6
  seed: 0

12_compression_stability:
  seed: 0
  map_stride: 2

13_mirror_symmetry:
  p: 0.2
  seed: 0
  steps: 17

14_complexity:
  k: 5
  curve_gammas: [0.2, 0.5, 1.0]
  seed: 0
  gammas: [0.01, 0.02, 0.03, 0.035, 0.045, 0.08, 0.14, 0.3, 0.35, 0.38, 0.4, 0.42, 0.6, 0.75]
  coarseness: 1
  spacing: 0.0125
  population: 30000

15_temperature:
  k: 5
  gammas: [0.2, 0.5, 0.8]
  hot: 0.8
  steps: 16
  freezing: 0.25
  n: 10000
  instances: 8
  sweeps: 3000
  seed: 0

16_weak_coupling:
  k: 5
  seed: 0
  gammas: [0.01, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05]
  precision: 0.001
  population: 350000

17_threshold_checks:
  k: 5
  gammas: [0.01, 0.2, 0.5]
  runs: 3
  seed: 0
  population: 100000

18_infinite_copies:
  k: 5
  gamma: 0.2
  rates: [0.03, 0.01, 0.003, 0.001, 0.0003]
  sizes: [1000, 10000, 50000]
  instances: [10, 8, 3]
  most_work: 10000000
  n: 2000
  compared: 4
  seed: 0

19_planted:
  k: 5
  population: 20000
  n: 30000
  instances: 3
  copies: [2, 4]
  anneal_n: 1000
  work: 2000
  lists: 8
  seed: 0

20_decimation_theory:
  k: 5
  curve_gammas: [0.2, 0.5]
  gammas: [0.05, 0.1, 0.3, 0.4, 0.5, 1.0]
  curve_population: 5000
  population: 8000
  n: 1500
  instances: 4
  success_n: 500
  trials: 16
  map_steps: 30
  seed: 0
