#!/bin/sh
# Installs the clone into .venv, in editable mode, on the Python that .python-version names.
# Usage: sh scripts/install.sh [EXTRA...]
set -eu
cd "$(dirname "$0")/.."
root=$PWD
version=$(cat .python-version)

fail() {
    echo "$1" >&2
    exit 1
}

# Runs outside the clone, where a pyenv shim does not depend on .python-version.
install_uv() (
    cd /
    for python in python3 "python$version" python; do
        if "$python" -m venv --clear "$root/.uv" >/dev/null 2>&1; then
            "$root/.uv/bin/python" -m pip install --quiet uv
            return
        fi
    done
    return 1
)

# Unlike pip, uv applies the dependency override in pyproject.toml, and can download Python.
PATH=$PATH:$root/.uv/bin
uv --version >/dev/null 2>&1 || install_uv ||
    fail "Could not install uv with pip. Install it (https://docs.astral.sh/uv/) and run this again."

if ! .venv/bin/python --version 2>/dev/null | grep -qF "Python $version."; then
    echo "Creating .venv with Python $version." >&2
    uv python find --quiet --system "$version" >/dev/null 2>&1 ||
        uv python install --quiet --no-bin "$version" 2>/dev/null ||
        fail "Python $version is not on PATH and could not be downloaded. Install it (https://www.python.org/downloads/) and run this again."
    uv venv --quiet --clear --seed --python "$version" .venv
fi

extras=$(IFS=,; echo "$*")
# Without bytecode, importing Cirq takes several times as long.
uv pip install --quiet --compile-bytecode --python .venv --editable ".${extras:+[$extras]}"
