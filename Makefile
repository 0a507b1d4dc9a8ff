# make run            install, analyse examples/ and build dist/wattlens.vsix
# make test           install, then run every check and test
# make bench          all of the next four
# make bench-speed    time analysis beside clangd and lizard: FOLDER=dir [FILE=one.c] [FLAGS="-I inc"]
# make bench-profile  time profiling beside native runs and Callgrind: [PROFILE_FLAGS="gemm --no-larger"]
# make bench-calibration  score predicted against measured CPU time after calibrating this machine
# make bench-tuning   tune the suite's static loops, beside gcc and Polly: [TUNING_FLAGS="--budget 20 --threads 1"]
# make bench-scale    analyse whole code bases, and watch the memory of all processes: FOLDERS="dir dir"
# make bench-soak     10,000 random actions against the language server: [SOAK_FLAGS="--seed 1 --push"]
# make fuzz           fuzz each reader for ten minutes: [FUZZ_FLAGS="ptx --seconds 60"]
# make models         rebuild the shipped models from fixed seeds: [KERNEL_TIMES=dir] adds those of public measurements
# make code-server    install the VS Code that the editor tests drive (needs micromamba)
# make nvcc           install the CUDA compiler that the port tests use (needs micromamba)
# make nvim           install the Neovim that tests the manual's set-up (needs micromamba)
# make reference      write docs/reference.md from the extension's manifest and the command line's parser
# make check-wheels   check that each dependency has a wheel on each supported platform and Python (needs a network)
# make screenshot     renew docs/images/lens.png

PYTHON ?= python3
FOLDER ?= examples
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
NODE_MODULES := node_modules/.package-lock.json

.PHONY: run install vsix test lint test-python test-editor bench bench-speed bench-profile code-server nvcc screenshot
.PHONY: lint-python lint-editor test-ports bench-calibration bench-tuning bytecode models model-cnn model-gain model-effort
.PHONY: bench-scale bench-soak fuzz nvim reference check-wheels
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif

run: install vsix
	$(BIN)/wattlens analyze examples
	@echo
	@echo "To see this in VS Code: code --install-extension dist/wattlens.vsix"

install: .venv/installed

vsix: $(NODE_MODULES) | $(BIN)/pip
	rm -rf extension/dist
	mkdir -p dist
	$(PIP) wheel --quiet --no-deps --wheel-dir extension/dist .
	npm run --silent --workspace extension package

# The editor's tests mostly wait, so the ports' tests, which mostly compile, use the cores meanwhile.
test: .venv/installed-dev vsix bytecode
	$(MAKE) --no-print-directory -j 2 SIDE_BY_SIDE=1 lint-python lint-editor
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/port
	$(MAKE) --no-print-directory -j 2 SIDE_BY_SIDE=1 --old-file vsix test-ports test-editor

lint: lint-python lint-editor

lint-python: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lint-editor: $(NODE_MODULES)
	npm run --silent lint
	npm run --silent typecheck

test-python: .venv/installed-dev
	$(BIN)/pytest -n 2

test-ports: .venv/installed-dev
	nice $(BIN)/pytest -q -n 2 --dist worksteal tests/port

test-editor: install vsix
	npm run --silent test

bench: bench-speed bench-profile bench-calibration bench-tuning

# An installed wheel has its bytecode. Where Python is told to write none, a checkout would compile at each start.
bytecode: | $(BIN)/pip
	$(BIN)/python -m compileall -q server trainer

bench-speed: install bytecode
	$(BIN)/python benchmarks/speed.py "$(FOLDER)" $(if $(FILE),--file "$(FILE)") $(FLAGS)

bench-profile: install bytecode
	$(BIN)/python benchmarks/profiling.py $(PROFILE_FLAGS)

bench-calibration: install
	$(BIN)/python benchmarks/calibration.py

bench-tuning: install bytecode
	$(BIN)/python benchmarks/tuning.py $(TUNING_FLAGS)

bench-scale: .venv/installed-dev bytecode
	$(BIN)/python benchmarks/scale.py $(or $(FOLDERS),examples)

bench-soak: .venv/installed-dev bytecode
	$(BIN)/python benchmarks/soak.py $(SOAK_FLAGS)

# atheris has wheels only for Linux on x86-64, so it is not in the extra `dev`.
fuzz: .venv/installed-dev
	$(PIP) install --quiet 'atheris>=3,<4'
	$(BIN)/python fuzz/run.py $(FUZZ_FLAGS)

# The shipped models change only if all were built. The effort model's card is prose, which a test checks.
models: .venv/installed-dev
	rm -rf build/models
	$(MAKE) --no-print-directory -j 2 SIDE_BY_SIDE=1 model-cnn model-gain model-effort
	rm -f models/gain*
	cp build/models/cnn/cnn* build/models/gain/gain* build/models/effort/effort.onnx models/
	$(if $(KERNEL_TIMES),$(BIN)/python benchmarks/kernel_times.py "$(KERNEL_TIMES)")
	$(if $(KERNEL_TIMES),$(BIN)/python benchmarks/kernel_variants.py "$(KERNEL_TIMES)")
	$(if $(KERNEL_TIMES),for model in counters power suitability; do OMP_NUM_THREADS=1 \
		$(BIN)/python -m wattlens_trainer.training.$$model "$(KERNEL_TIMES)" --out models >/dev/null || exit; done)

model-cnn model-gain model-effort: model-%:
	OMP_NUM_THREADS=1 $(BIN)/wattlens train --model-labelled --only $* --seed 0 --out build/models/$* $(TRAIN_FLAGS)

reference: install
	$(BIN)/python scripts/write_reference.py

check-wheels: install
	$(PIP) install --quiet uv
	$(BIN)/python scripts/check_wheels.py

code-server: .tools/code-server/bin/code-server

nvcc: .tools/nvcc/bin/nvcc

nvim: .tools/nvim/bin/nvim

screenshot: vsix code-server
	WATTLENS_SCREENSHOT=docs/images/lens.png node --import tsx --test tests/e2e/firstStart.test.ts

# pip is the last thing that venv writes, so an interrupted run starts again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' \
		|| { echo "wattlens needs Python 3.10 or newer: make PYTHON=/path/to/python3" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(PIP) install --quiet --editable .
	@touch $@

# torch goes in first, at the version that the shipped models were trained with.
.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(PIP) install --quiet torch==2.13.0
	$(PIP) install --quiet --editable '.[train,dev]'
	@touch $@ .venv/installed

$(NODE_MODULES): package-lock.json
	@command -v npm >/dev/null || { echo "Building the extension needs Node.js 20.19 or newer" >&2; exit 1; }
	npm ci --no-audit --no-fund --loglevel=error

.tools/code-server/bin/code-server:
	@command -v micromamba >/dev/null || { echo "Installing code-server needs micromamba" >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/code-server" -c conda-forge code-server=4.114.0

.tools/nvim/bin/nvim:
	@command -v micromamba >/dev/null || { echo "Installing Neovim needs micromamba" >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/nvim" -c conda-forge nvim=0.12

.tools/nvcc/bin/nvcc:
	@command -v micromamba >/dev/null || { echo "Installing nvcc needs micromamba" >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/nvcc" -c conda-forge cuda-nvcc-impl=12.9 cuda-cudart-dev=12.9
