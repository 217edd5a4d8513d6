name: replicalab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - click>=8.1
  - ipykernel>=6.29
  - ipython>=8.20
  - joblib>=1.4
  - jupytext>=1.16
  - matplotlib-base>=3.9
  - numba>=0.65
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - platformdirs>=4.0
  - pydantic>=2.7
  - pyyaml>=6.0
  - scipy>=1.13
  - threadpoolctl>=3.1
  - tqdm>=4.66
  # the extras "cluster" and "dev"
  - distributed>=2024.8
  - hypothesis>=6.100
  - mypy>=1.11
  - pytest>=8.0
  - ruff>=0.6
  - pip:
      - --editable .
