PYTHON ?= python3
BIN := .venv/bin
# One thread for each worker: idle BLAS threads spin on the other workers' cores.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)

.PHONY: demo test lint test-manual test-install test-traits fuzz campaign safety-campaign endurance soak emulate bench bench-traits micropython clean

demo: .venv/installed
	$(BIN)/plantrc demo

test: .venv/installed-dev micropython
	$(PYTEST) -m "not costly" --ignore tests/traits/extra

# The pages of the manual whose commands take too long for `make test`.
test-manual: .venv/installed-dev micropython
	$(PYTEST) -m costly tests/manual

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# Installs a wheel, and the last commit, in new environments and runs the demo in each.
test-install: .venv/installed
	bash tests/install.sh $(BIN)/python

# Downloads a pretrained model from Hugging Face.
test-traits: .venv/installed-traits
	$(BIN)/pytest -q tests/traits/extra

campaign: .venv/installed-dev micropython
	cd tests && ../$(BIN)/python -m campaign.faults

safety-campaign: .venv/installed-dev
	$(BIN)/pytest -q tests/firmware/test_safety_campaign.py --hypothesis-profile campaign --timeout 0

endurance soak: .venv/installed-dev micropython
	cd tests && ../$(BIN)/python -m campaign.$@

# Needs Node.js, and the path of a MicroPython image for the Pico.
emulate: .venv/installed-dev
	@test -f "$(UF2)" || { echo "Usage: make emulate UF2=path/to/RPI_PICO.uf2"; exit 2; }
	npm install --prefix .emulator --no-save --no-package-lock rp2040js@1.4.3
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .emulator rp2040py==0.3.6
	$(BIN)/python benchmarks/emulated_pico/measure.py .emulator "$(UF2)"

# The property-based tests, unseeded and a hundred times as long.
fuzz: .venv/installed-dev
	$(BIN)/pytest -q -n auto -m hypothesis --hypothesis-profile campaign --timeout 0 --ignore tests/traits/extra

# With BENCH=--write they also replace the tables in docs/speed.md.
bench: .venv/installed-dev
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python benchmarks/speed.py $(BENCH)

bench-traits: .venv/installed-traits
	$(BIN)/python benchmarks/speed.py $(BENCH) Traits 'Trait commands'

# Without it the tests that need it skip, and say how to get it.
micropython:
	@if ! command -v micropython >/dev/null && [ ! -x .micropython/bin/micropython ] && [ -n "$(CONDA)" ]; then \
		"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.micropython" --override-channels --channel conda-forge micropython \
		|| echo "Could not install MicroPython."; \
	fi

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "plantrc needs Python 3.11 or later; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-traits: .venv/installed-dev
	$(BIN)/python -m pip install --quiet --editable '.[traits]'
	touch $@

clean:
	rm -rf .venv .micropython .emulator dist
