#!/usr/bin/env bash
# The wheel must hold the three packages' files and no others. Installed from it or from git, with no extras and
# the checkout out of reach, plantrc must give every public name and run the demo.
set -euo pipefail
checkout=$PWD
python=$checkout/$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$checkout"
cd "$scratch"
diff <(git -C "$checkout" ls-files host protocol firmware | cut -d/ -f2- | sort) \
    <("$python" -m zipfile --list plantrc-*.whl | awk 'NR > 1 && !/dist-info/ { print $1 }' | sort)

for source in "$scratch"/plantrc-*.whl "git+file://$checkout"; do
    echo "Installing $source"
    rm -rf env demo
    "$python" -m venv env
    env/bin/python -m pip install --quiet "$source"
    env/bin/python -c 'from plantrc import *'
    env/bin/plantrc demo --out demo
    test -s demo/report.html
done
