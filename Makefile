PYTHON ?= python3
VENV ?= .venv
# The release that the tests run on. The package itself accepts a range.
TORCH ?= torch==2.13.0
PHOTO ?= src/glassdepth/examples/bathroom.jpg
# Frames, cached features and runs come to about 14 GB, so they are kept outside the checkout.
WORK ?= $(HOME)/glassdepth-work

BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
ASSET_PACKAGES := sweethome3d sweethome3d-furniture blender-data lomiri-wallpapers-16.04 lomiri-wallpapers-20.04
ASSETS = /usr/share/sweethome3d /usr/share/blender/datafiles/studiolights/world \
	$(sort $(shell dpkg -L $(filter lomiri-%,$(ASSET_PACKAGES)) | grep '^/usr/share/backgrounds/.*\.jpg$$'))

.PHONY: demo test lint wheel-check system-packages assets model bench

demo: $(VENV)/.installed
	$(BIN)/glassdepth predict "$(PHOTO)" --out out

test: $(VENV)/.installed
	$(BIN)/pytest -q

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(VENV)/.installed
	PYTHON="$(PYTHON)" TORCH="$(TORCH)" .ci/check-wheel

bench: $(VENV)/.installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/steps.py

# LLVM for `render`, and a browser for the test of `serve`. Tests that need them skip without them.
system-packages:
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -y -qq --no-install-recommends libllvm19 chromium

assets:
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -y -qq --no-install-recommends libllvm19 $(ASSET_PACKAGES)

# Rebuilds the bundled weights from seeds. Every step resumes.
model: export GLASSDEPTH_CACHE = $(WORK)/cache
model: $(VENV)/.installed assets
	$(BIN)/glassdepth render --out "$(WORK)/renders" --frames 2700 --assets $(ASSETS)
	$(BIN)/glassdepth train bundled-first --data "$(WORK)/renders" --out "$(WORK)/first"
	$(BIN)/glassdepth train bundled-second --data "$(WORK)/renders" --out "$(WORK)/second" --set "start=$(WORK)/first"
	for file in glassdepth.json config.json head.safetensors mask_head.safetensors; do \
		cp "$(WORK)"/second/checkpoint-*/$$file src/glassdepth/weights/glassdepth-base/; done

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "$(TORCH)"
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
