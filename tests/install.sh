#!/usr/bin/env bash
# Both ways of installing must run the demo with the checkout out of reach.
set -euo pipefail
checkout=$PWD
python=$checkout/$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$checkout"
cd "$scratch"
for source in "$scratch"/plantrc-*.whl "git+file://$checkout"; do
    echo "Installing $source"
    rm -rf env demo
    "$python" -m venv env
    env/bin/python -m pip install --quiet "$source"
    env/bin/plantrc demo --out demo
    test -s demo/report.html
done
