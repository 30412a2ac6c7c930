PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint deploy/constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder
EXTRAS ?= edge,server,build
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo cache-demo test test-all test-stack test-valkey lint programs up versions lowest newest

demo: .venv/product
	$(BIN)/rejoinder demo

cache-demo: .venv/product
	mkdir -p work
	$(BIN)/rejoinder cache-demo --page work/cache-demo.html

# Needs a Docker engine. It leaves alone any stack that deploy/up.sh has started.
test-stack: .venv/tools
	$(BIN)/pytest --exitfirst --verbose tests/stack/under_docker.py

# Debian 12 has no Valkey, so this takes conda-forge's, and needs micromamba. That package also
# installs it as redis-server, which is the name that the tests look for.
test-valkey: .venv/tools
	test -x work/valkey/bin/valkey-server || \
		micromamba create --yes --quiet --prefix $(CURDIR)/work/valkey -c conda-forge 'valkey-server>=9.1'
	work/valkey/bin/redis-server --version | grep Valkey
	PATH="$(CURDIR)/work/valkey/bin:$$PATH" $(BIN)/pytest tests/integration/test_stores.py

test: lint programs
	$(PYTEST) -m 'not slow'

test-all: lint programs
	$(PYTEST)

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

up:
	deploy/up.sh $(if $(DEMO),--demo)

# The ends of what pyproject.toml allows, each in a new environment under work/. Both take the
# pinned CPU build of torch, since pip's choice of any other version would bring CUDA.
versions: lowest newest

lowest newest: programs
	$(PYTHON) -m venv --clear work/$@
	$(if $(findstring build,$(EXTRAS)),work/$@/bin/python deploy/install_torch.py)
	$(PYTHON) deploy/floors.py | grep -v '^torch==' > work/floors.txt
	work/$@/bin/pip install --quiet $(if $(filter lowest,$@),--constraint work/floors.txt) '.[$(EXTRAS)]'
	work/$@/bin/python tests/smoke.py

# The tests run against a real Redis, nginx, browser and Node.
programs:
	@PATH="$$PATH:/usr/sbin"; missing=; \
	for program in redis-server nginx chromium npm; do \
		command -v $$program >/dev/null || missing="$$missing $$program"; \
	done; \
	if [ -z "$$missing" ]; then :; \
	elif command -v apt-get >/dev/null; then \
		$(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $$missing; \
	elif command -v brew >/dev/null; then brew install $$(echo $$missing | sed s/redis-server/redis/); \
	else echo "Please install:$$missing" >&2; exit 1; \
	fi

# Installing copies the examples and compiles the kernels.
.venv/product: pyproject.toml hatch_build.py deploy/constraints.txt deploy/install_torch.py \
		$(wildcard examples/* shared/rejoinder/kernels/*.[ch])
	$(PYTHON) -m venv .venv
	$(BIN)/python deploy/install_torch.py
	$(PIP) --editable '.[edge,server,build]'
	touch $@

.venv/tools: .venv/product
	$(PIP) --editable '.[dev]'
	touch $@
