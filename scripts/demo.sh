#!/bin/sh
# Installs the clone into .venv, and follows the README from a raw table to a run within a budget.
set -eu
cd "$(dirname "$0")/.."
sh scripts/install.sh

PATH=$PWD/.venv/bin:$PATH
table=$PWD/examples/motors.csv
cd "$(mktemp -d)"

qkan-cirq train "$table" --target temperature --shots 0 --seed 1 --out dense.json --holdout-out test.csv
qkan-cirq prune dense.json "$table" --seed 1 --out model.json
qkan-cirq show model.json --plot network.pdf
qkan-cirq estimate model.json test.csv --device willow --max-time 2min --plot cost.pdf >estimate.txt
cat estimate.txt

# The options of the command that `estimate` printed, split into words.
options=$(sed -n '/^qkan-cirq /,/^$/p' estimate.txt | tr -d '\\\n' | sed 's/.* --strategy/--strategy/')
qkan-cirq run model.json test.csv --device willow --out run --provider local --max-time 2min \
    $options --target temperature --seed 1

echo "The models, figures and counts are in $PWD."
