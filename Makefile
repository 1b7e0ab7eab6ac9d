.DEFAULT_GOAL := help
PYTHON ?= python3
BIN := .venv/bin
UV := .tools/bin/uv
INSTALLED := .venv/.installed

export DAGSTER_DISABLE_TELEMETRY := 1
export DO_NOT_TRACK := 1
export DATAHUB_TELEMETRY_ENABLED := false
export RUNTIME__DLTHUB_TELEMETRY := false
export AWS_EC2_METADATA_DISABLED := true
# Or every process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install demo ui clinic clinic-ui services services-stop test test-slow test-newest test-pandas kills bench lint format lock

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{printf "  make %-14s %s\n", $$1, $$2}'

install: $(INSTALLED) ## Make .venv, with every extra and the test tools

SHOP := examples/shop
PORT ?= 3000
demo ui clinic clinic-ui: export MASK_KEY ?= demo-key-not-a-secret
demo ui clinic clinic-ui: export FAUCET_ENV :=
demo ui: export FAUCET_HOME := $(CURDIR)/$(SHOP)/.faucet
ui: export DAGSTER_HOME := $(CURDIR)/.dagster/shop
clinic clinic-ui: export FAUCET_HOME := $(CURDIR)/examples/clinic/.faucet
clinic clinic-ui: export DAGSTER_HOME := $(CURDIR)/.dagster/clinic
clinic clinic-ui: export PATH := $(CURDIR)/$(BIN):$(PATH)
# Dagster's hint to use `dg dev`, which is not installed.
ui clinic-ui: export PYTHONWARNINGS := ignore:Function `dev_command` is superseded

demo: $(INSTALLED) ## Load a shop's exports from scratch: masked, checked, bad rows in quarantine
	@rm -rf $(SHOP)/out $(SHOP)/.faucet
	@echo "Day 1: the first loads, which set the accepted schemas and the bookmarks."
	@$(BIN)/python $(SHOP)/generate.py --day 1
	@for name in customers eu_customers orders shipping; do \
		$(BIN)/faucet-dagster run $(SHOP)/$$name.yaml > /dev/null || exit; done
	@echo "Day 2: orders with a new column, and two tables' new rows. Paths are inside $(SHOP)/."
	@$(BIN)/python $(SHOP)/generate.py --day 2
	$(BIN)/faucet-dagster run $(SHOP)/orders.yaml
	$(BIN)/faucet-dagster run $(SHOP)/shipping.yaml
	$(BIN)/faucet-dagster dlq inspect $(SHOP)/orders.yaml
	@echo "Every run is in the ledger. Paste this to ask it again, or change the SQL:"
	cd $(SHOP) && ../../$(BIN)/faucet-dagster query "select pipeline, status, rows_read, rows_written, rows_quarantined from runs order by started_at"

ui: $(INSTALLED) .dagster/shop/dagster.yaml ## Show the shop in Dagster
	@test -d $(SHOP)/out || $(MAKE) --no-print-directory demo
	@echo "Dagster is starting. In a few seconds, open http://127.0.0.1:$(PORT)/asset-groups and click Materialize all."
	@echo "Ctrl-C stops it."
	@$(BIN)/dagster dev --log-level warning --host 127.0.0.1 --port $(PORT) --python-file definitions.py

clinic: $(INSTALLED) .dagster/clinic/dagster.yaml ## See negative amounts hold one dbt mart, while another runs
	@cd examples/clinic && python demo.py

clinic-ui: $(INSTALLED) .dagster/clinic/dagster.yaml ## Show the clinic in Dagster
	@echo "Dagster is starting at http://127.0.0.1:$(PORT). Ctrl-C stops it."
	@cd examples/clinic && dagster dev --log-level warning --host 127.0.0.1 --port $(PORT) --python-file definitions.py

.dagster/%/dagster.yaml:
	@mkdir -p $(@D)
	@printf 'telemetry: {enabled: false}\nnux: {enabled: false}\n' > $@

services: $(UV) ## Start the servers that some tests need, on 127.0.0.1
	$(PYTHON) scripts/services.py start
	$(PYTHON) scripts/datacontract_cli.py

services-stop: ## Stop those servers, and remove their data
	$(PYTHON) scripts/services.py stop

test: $(INSTALLED) ## Run the quick tests, which need no server
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

# Many of these wait for a server or a daemon, so they get a third worker.
test-slow: $(INSTALLED) ## Run the rest: databases, kills and Dagster's daemon (after make services)
	$(BIN)/pytest -q -n 3 --dist worksteal -m slow $(ARGS)

# The newest that Dagster supports. dagster-dbt does not yet, and there it keeps every Component from loading.
NEWEST := 3.14
NEEDS_DBT := tests/docs/test_pages.py::test_every_block_and_command_is_right
test-newest: $(UV) ## Run the quick tests on the newest Python, which micromamba fetches
	test -d .tools/python$(NEWEST) || micromamba create -qy -p .tools/python$(NEWEST) --override-channels -c conda-forge python=$(NEWEST)
	$(UV) venv --quiet --allow-existing --python .tools/python$(NEWEST)/bin/python .tools/venv$(NEWEST)
	$(UV) pip install --quiet --python .tools/venv$(NEWEST) --requirements requirements.txt --editable .
	$(UV) pip uninstall --quiet --python .tools/venv$(NEWEST) dagster-dbt
	.tools/venv$(NEWEST)/bin/pytest -q -n 2 -m "not slow" --deselect $(NEEDS_DBT) $(ARGS)

# Arrow imports pandas wherever it finds it, so in .venv it would slow every command.
test-pandas: $(INSTALLED) ## Run the tests that need pandas
	$(UV) pip install --quiet --python .venv --target .tools/pandas --no-deps pandas==3.1.2
	PYTHONPATH=.tools/pandas $(BIN)/python -c "import pandas"
	PYTHONPATH=.tools/pandas $(BIN)/pytest -q tests/connectors/systems/python tests/assets/test_governing.py -k pandas

kills: $(INSTALLED) ## Kill loads 40 times for each system, and look for a lost or repeated row (after make services)
	CI=true KILLS_EACH=40 $(BIN)/pytest -q -n 2 tests/engine/test_kills.py tests/connectors/test_kills.py \
		tests/connectors/storage/test_kills.py tests/connectors/systems/kafka/test_kills.py

bench: $(INSTALLED) ## Measure all that docs/performance.md shows, on a quiet machine with 12 GB of free disk
	@set -e; for name in peers startup guardrails cliffs postgres; do echo; $(BIN)/python benchmarks/$$name.py; done

lint: $(INSTALLED) ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(INSTALLED) ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

lock: $(UV) ## Pin the dependencies in requirements.txt
	$(UV) pip compile --quiet --universal --python-version 3.11 --all-extras --group dev --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.txt pyproject.toml

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv==0.13.15

$(INSTALLED): requirements.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --requirements requirements.txt --editable .
	@touch $@
