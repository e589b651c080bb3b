#!/bin/sh
# Installs the clone and its test peers into .venv, and runs the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
sh scripts/install.sh test
# The workers already use every core, so BLAS threads would only contend.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
.venv/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal --quiet "$@"
