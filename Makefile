PYTHON ?= python3
VENV ?= .venv
# The release that the tests run on. The package itself accepts a range.
TORCH ?= torch==2.13.0
PHOTO ?= src/glassdepth/examples/bathroom.jpg
# Frames, cached features and runs come to about 50 GB, so they are kept outside the checkout.
WORK ?= $(HOME)/glassdepth-work

BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
ASSET_PACKAGES := sweethome3d sweethome3d-furniture blender-data lomiri-wallpapers-16.04 lomiri-wallpapers-20.04
ASSETS = /usr/share/sweethome3d /usr/share/blender/datafiles/studiolights/world \
	$(sort $(shell dpkg -L $(filter lomiri-%,$(ASSET_PACKAGES)) | grep '^/usr/share/backgrounds/.*\.jpg$$'))
FIRST_DATA = --data "$(WORK)/renders" "$(WORK)/busy"
ALL_DATA = $(FIRST_DATA) "$(WORK)/tricky"
STUDY = $(WORK)/study
ARM = $(BIN)/glassdepth train study-arm --data "$(STUDY)/renders" --set "start=$(STUDY)/start" --out

.PHONY: demo test test-cuda lint wheel-check system-packages assets model study bench

demo: $(VENV)/.installed
	$(BIN)/glassdepth predict "$(PHOTO)" --out out

test: $(VENV)/.installed
	$(BIN)/pytest -q

test-cuda: $(VENV)/.installed
	GLASSDEPTH_TEST_CUDA=1 $(BIN)/pytest -q tests/test_cuda.py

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
	$(BIN)/glassdepth render --out "$(WORK)/busy" --first-seed 3000 --frames 2400 --busy --assets $(ASSETS)
	$(BIN)/glassdepth render --out "$(WORK)/tricky" --first-seed 6000 --frames 3300 --tricky --assets $(ASSETS)
	$(BIN)/glassdepth train bundled-first $(FIRST_DATA) --out "$(WORK)/first"
	$(BIN)/glassdepth train bundled-middle $(ALL_DATA) --out "$(WORK)/middle" --set "start=$(WORK)/first"
	$(BIN)/glassdepth train bundled-second $(ALL_DATA) --out "$(WORK)/last" --set "start=$(WORK)/middle"
	for file in glassdepth.json config.json adapter.safetensors head.safetensors mask_head.safetensors; do \
		cp "$(WORK)"/last/checkpoint-*/$$file src/glassdepth/weights/glassdepth-base/; done

# The paper's modules at equal budget, on a small model, and one that sees through glass. SETS names more folders to score.
study: export GLASSDEPTH_CACHE = $(WORK)/cache
study: $(VENV)/.installed assets
	$(BIN)/glassdepth render --out "$(STUDY)/renders" --frames 1200 --assets $(ASSETS)
	$(BIN)/glassdepth render --out "$(STUDY)/held-out" --first-seed 2400 --frames 60 --assets $(ASSETS)
	$(BIN)/glassdepth train study-start --data "$(STUDY)/renders" --out "$(STUDY)/start"
	$(ARM) "$(STUDY)/neither"
	$(ARM) "$(STUDY)/tone" --set random_tone_mapping=true
	$(ARM) "$(STUDY)/printed" --set guidance=printed
	$(ARM) "$(STUDY)/floored" --set guidance=floored
	$(ARM) "$(STUDY)/both" --set guidance=floored --set random_tone_mapping=true
	$(BIN)/python benchmarks/compare_heads.py --data "$(STUDY)/held-out" $(SETS) --stops -3 -2 -1 0 1 2 3 \
		--runs $(foreach arm,neither tone printed floored both,"$(STUDY)/$(arm)")
	$(BIN)/glassdepth render --out "$(STUDY)/busy" --first-seed 3000 --frames 900 --busy --assets $(ASSETS)
	$(BIN)/glassdepth train study-start --data "$(STUDY)/busy" --out "$(STUDY)/see-through" --set truth=sensor --set mask_weight=0

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "$(TORCH)"
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
