BIN := .venv/bin
ASSETS := static/dist/manifest.json
PYTHON_VERSION := $(shell cat .python-version)
# The uv on PATH, if it runs and is recent enough for pyproject.toml.
UV := $(or $(shell uv cache dir >/dev/null 2>&1 && command -v uv),.uv/bin/uv)
export UV_COMPILE_BYTECODE ?= 1

.PHONY: setup demo test lint bench lock api-types

setup: $(ASSETS) .venv/installed

demo: setup
	$(BIN)/foodqc demo $(if $(PORT),--port $(PORT))

test: setup
	$(BIN)/python -m tests.run

bench: setup
	$(BIN)/python -m benchmarks $(ONLY)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent typecheck
	npm run --silent format:check
	$(MAKE) --no-print-directory api-types CHECK=--check

# Regenerates the browser's API types from the OpenAPI schema.
api-types: setup
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT \
	  && FOODQC_HOME="$$scratch" $(BIN)/python manage.py spectacular --file "$$scratch/schema.yaml" \
	  && npm run --silent api-types -- "$$scratch/schema.yaml" $(CHECK)

# Add UPGRADE=--upgrade to move to newer releases. uv's own lock format is not used, because it names a registry.
lock: | $(UV)
	$(UV) pip compile pyproject.toml --all-extras --universal --python $(PYTHON_VERSION) --no-header --no-annotate --quiet $(UPGRADE) -o requirements.lock

# Any Python can install uv. It runs outside this directory, where pyenv would demand the version in .python-version.
.uv/bin/uv:
	cd / && { python3 -m pip install --quiet --target "$(CURDIR)/.uv" uv \
	  || { python3 -m venv --clear "$(CURDIR)/.uv" && "$(CURDIR)/.uv/bin/pip" install --quiet uv; }; }

# uv uses an installed Python of this version, or else downloads one.
.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --clear --seed --python $(PYTHON_VERSION) .venv

.venv/installed: .venv/pyvenv.cfg requirements.lock pyproject.toml | $(UV)
	$(UV) pip install --python .venv --no-deps --requirement requirements.lock
	$(UV) pip install --python .venv --no-deps --no-build-isolation --editable .
	touch $@

node_modules/.package-lock.json: package-lock.json
	@command -v npm >/dev/null || { echo "FoodQC needs Node.js 26 with npm, and npm is not on PATH." >&2; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund

$(ASSETS): node_modules/.package-lock.json static/build.mjs $(shell find static/src templates -type f)
	npm run --silent build
