# The paper profile: for each notebook, the parameters that differ from its own (quick) defaults.

01_replica_symmetric:

02_one_step_rsb:

03_symmetry_reductions:

04_thresholds:

05_finite_size_bp:

06_compression:

07_more_copies:

08_solvers:

09_encoders:
