PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOOPS := $(wildcard logparse/loops/*.py logparse/loops/*.pxd)
DEMO := fixtures/demo/shop.capture

.PHONY: demo test test-portable test-broker test-tools lint parsers check-parsers docs bench standalone test-standalone

demo: $(VENV)/.test  ## Predict and summarise, on a capture of a real broker.
	$(BIN)/segments predict $(DEMO) --disk-size 5GiB
	$(BIN)/segments $(DEMO) --disk-size 5GiB

test: $(VENV)/.test  ## Needs only Python.
	$(BIN)/python -m compileall -q logparse tests/support
	$(BIN)/pytest -q -n auto --ignore tests/broker --ignore tests/tools

test-portable: $(VENV)/.test  ## The tests of what reads records, with the loops uncompiled.
	SEGMENTS_PORTABLE=1 $(BIN)/pytest -q -n auto tests/segment tests/features/dump tests/schemas/test_avro.py

test-broker: $(VENV)/.dev  ## Against real brokers: needs Java 17, Maven and docker-compose.
	$(BIN)/pytest -q -rfEP -n 3 --dist loadfile --no-loadscope-reorder tests/broker

test-tools: $(VENV)/.dev $(VENV)/.fuzz  ## Installation, fuzzers, Chromium, promtool and SeaweedFS; see .ci/run.
	$(BIN)/pytest -q -n 2 --dist loadfile tests/tools

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

parsers: formats/node_modules  ## Regenerate logparse/_kaitai from formats/: needs Node.
	node formats/generate.js logparse/_kaitai

check-parsers: formats/node_modules
	rm -rf build/kaitai
	node formats/generate.js build/kaitai
	diff -r -x __pycache__ build/kaitai logparse/_kaitai

docs: $(VENV)/.test  ## Rewrite the generated pages, and the output shown in the others.
	$(BIN)/python -m tests.docs.rewrite

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks

standalone:  ## Build dist/segments, one static executable: needs Debian 12.
	standalone/build.sh

test-standalone: standalone $(VENV)/.test  ## Run that executable in an empty, read-only root.
	unshare --map-root-user --mount $(BIN)/pytest -q -n auto standalone

formats/node_modules: formats/package.json
	cd formats && npm install --silent
	touch $@

$(VENV)/.test $(VENV)/.dev $(VENV)/.fuzz: $(VENV)/.%: pyproject.toml setup.py $(LOOPS)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	$(BIN)/python -m compileall -q logparse
	touch $@
