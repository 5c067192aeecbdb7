PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test test-all fetch lint kafka bench soak chaos constraints

run: .venv/has-sherpa
	$(BIN)/sherpa up $(ARGS)

test: .venv/has-tools
	$(BIN)/pytest --numprocesses=2 --dist=worksteal -m 'not needs_tools' $(ARGS)

# Also needs the tools that .ci/run installs. It fetches Kafka and HDFS.
test-all: test
	$(BIN)/pytest --numprocesses=2 --dist=worksteal -m needs_tools $(ARGS)

# What test-all would otherwise fetch and build as it goes.
fetch: .venv/has-tools
	$(BIN)/python -m tools.maven
	cd tests/regions/judge && go build -o /dev/null

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Real Apache Kafka on 127.0.0.1:9092, for `make run ARGS='--kafka 127.0.0.1:9092'`.
kafka: .venv/has-sherpa
	$(BIN)/python -m tools.broker $(ARGS)

bench: .venv/has-tools
	$(BIN)/python -m bench $(ARGS)

# Many more simulated runs than the tests make. ARGS='--seeds 1234' replays one.
soak: .venv/has-tools
	$(BIN)/pytest --numprocesses=auto tests/simulation -k promises --seeds 1-20000 $(ARGS)

# Real processes under 100 faults, in namespaces of their own. It needs Go, etcd, ip and openssl.
chaos: .venv/has-tools
	$(BIN)/python -m tests.chaos $(ARGS)

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .cache/pins
	.cache/pins/bin/pip install --quiet --editable '.[dev,bench]'
	.cache/pins/bin/pip freeze --exclude-editable > constraints.txt

.venv/has-sherpa: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Sherpa needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

.venv/has-tools: .venv/has-sherpa
	$(INSTALL) --editable '.[dev,bench]'
	@touch $@
