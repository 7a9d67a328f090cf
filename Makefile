PYTHON ?= python3
# Most tests wait for a control plane rather than compute, so three fit on two cores.
WORKERS ?= 3
BIN := .venv/bin
INSTALLED := .venv/installed
# With this set, each of pytest's workers would rewrite and compile every test module at every run.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-lowest test-real test-gitops test-operators quick lint chaos bench demo compiled

test: lint compiled
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=worksteal $(PYTEST_ARGS)

# The workers share one cluster. docs/contributing.md describes it.
test-real: compiled
	$(BIN)/pytest tests/real_nodes --cluster=real-nodes --numprocesses=$(WORKERS) --dist=worksteal -rfEs $(PYTEST_ARGS)

# With the oldest version of each dependency that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv --clear .venv/lowest
	sed -n '/^dependencies/,/^]/s/^ *"\([^>]*\)>=\([^,"]*\).*/\1==\2/p' pyproject.toml >.venv/lowest/pins.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/pins.txt --editable '.[sandbox,dev]'
	.venv/lowest/bin/pytest --numprocesses=$(WORKERS) --dist=worksteal $(PYTEST_ARGS)

# With Dell's and IBM's real operators. docs/contributing.md says what the folder holds.
test-operators: compiled
	@test -d "$(OPERATORS)" || { echo "set OPERATORS to a folder"; exit 2; }
	$(BIN)/pytest tests/operators --operators="$(OPERATORS)" --numprocesses=$(WORKERS) --dist=worksteal -rfEsP $(PYTEST_ARGS)

# With the real Argo CD and Flux. docs/contributing.md says what the two folders hold.
test-gitops: compiled
	@test -d "$(GITOPS_PROGRAMS)" -a -d "$(GITOPS_SOURCES)" || { echo "set GITOPS_PROGRAMS and GITOPS_SOURCES to folders"; exit 2; }
	$(BIN)/pytest tests/gitops_tools --gitops-programs="$(GITOPS_PROGRAMS)" --gitops-sources="$(GITOPS_SOURCES)" -rfEs $(PYTEST_ARGS)

# These tests compute rather than wait, so each core gets one worker. tests/conftest.py sets the marker.
quick: compiled
	LIFECYCLE_SEEDS=$${LIFECYCLE_SEEDS:-30} $(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal \
		-m 'not needs_cluster' $(PYTEST_ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: compiled
	$(BIN)/python -m tests.benchmarks $(BENCH_ARGS)

chaos: compiled
	CHAOS_SEEDS=100 MOBILITY_INSTALLS=50 $(BIN)/pytest --numprocesses=$(WORKERS) --dist=worksteal \
		tests/e2e/test_chaos.py tests/e2e/test_following.py -k 'under_faults or never_failed'
	$(BIN)/python -m tests.lifecycle 0 9999
	LIFECYCLE_SANDBOX_SEEDS=200 $(BIN)/pytest --numprocesses=$(WORKERS) --dist=worksteal \
		tests/lifecycle/test_on_the_sandbox.py

demo: $(INSTALLED)
	$(BIN)/planner demo

# As in an installed wheel, so that no timed or tested command has to compile planner first.
compiled: $(INSTALLED)
	$(BIN)/python -m compileall -q planner

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("planner needs Python 3.11 or newer; name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[sandbox,dev]'
	touch $@
