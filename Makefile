PYTHON ?= python3
PHOTO ?= examples/aitzgorri.jpg
BIN := .venv/bin

.PHONY: demo test install

demo: install
	$(BIN)/python examples/demo.py "$(PHOTO)" demo.png

test: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

install: .venv/.installed

.venv/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@

# The studio's tests drive Chromium. Playwright fetches one if the machine has none.
.venv/.dev-installed: .venv/.installed requirements-dev.txt
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	command -v chromium || command -v google-chrome || $(BIN)/playwright install --only-shell chromium \
		|| echo "No Chromium, so the browser tests will be skipped."
	touch $@
