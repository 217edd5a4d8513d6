#!/usr/bin/env bash
# Build the wheel, install it read-only in a new environment outside the checkout, and run one notebook there.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
env/bin/pip wheel --no-deps --wheel-dir . "$checkout"
env/bin/pip install replicalab-*.whl
chmod -R a-w env
touch installed

REPLICALAB_CACHE=$scratch/cache env/bin/replicalab run 01
ls out/copies-fig1-*.png
# Permissions don't stop root, so look for writes as well.
written=$(find env -newer installed -type f)
[ -z "$written" ] || { echo "The run wrote into its installation: $written"; exit 1; }
