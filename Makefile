PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
# The release that the tests run on. The package itself accepts a range.
TORCH ?= torch==2.13.0
PHOTO ?= src/glassdepth/examples/bathroom.jpg
# Frames, cached features and runs come to about 80 GB, so they are kept outside the checkout.
WORK ?= $(HOME)/glassdepth-work

BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
ASSET_PACKAGES := sweethome3d sweethome3d-furniture blender-data lomiri-wallpapers-16.04 lomiri-wallpapers-20.04
ASSETS = /usr/share/sweethome3d /usr/share/blender/datafiles/studiolights/world \
	$(sort $(shell dpkg -L $(filter lomiri-%,$(ASSET_PACKAGES)) | grep '^/usr/share/backgrounds/.*\.jpg$$'))
FRAMES = --data "$(WORK)/frames" --early-data "$(WORK)/small-frames"
STUDY = $(WORK)/study
WEIGHTS := src/glassdepth/weights
BUNDLE = find "$(WORK)/$(1)"/checkpoint-* -type f ! -name optimizer.safetensors ! -name progress.json \
	-exec cp {} $(WEIGHTS)/$(1)/ \;
ARM = $(BIN)/glassdepth train benchmarks/study.toml --data "$(STUDY)/renders" --out "$(STUDY)/$(1)" \
	--set random_tone_mapping=$(2) --set guidance=$(3)

.PHONY: demo test test-cuda lint wheel-check system-packages assets model study bench

demo: $(VENV)/.installed
	$(BIN)/glassdepth predict "$(PHOTO)" --out out

test: $(VENV)/.installed
	$(BIN)/pytest -q

test-cuda: $(VENV)/.installed
	GLASSDEPTH_TEST_CUDA=1 $(BIN)/pytest -q tests/engines/test_cuda.py

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(VENV)/.installed
	PYTHON="$(PYTHON)" TORCH="$(TORCH)" .ci/check-wheel

bench: $(VENV)/.installed
	$(BIN)/python benchmarks/live.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/steps.py

# LLVM for `render`, and a browser for the test of `serve`. Tests that need them skip without them.
system-packages:
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -y -qq --no-install-recommends libllvm19 chromium

assets:
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -y -qq --no-install-recommends libllvm19 $(ASSET_PACKAGES)

# Trains new bundled weights from seeds. Every step resumes. Repair learns on frames that its model has not seen.
model: export GLASSDEPTH_CACHE = $(WORK)/cache
model: $(VENV)/.installed assets
	$(BIN)/glassdepth render --out "$(WORK)/frames" --frames 8000 --assets $(ASSETS)
	$(BIN)/glassdepth render --out "$(WORK)/small-frames" --first-seed 30000 --frames 12000 --size 294x224 --assets $(ASSETS)
	$(BIN)/glassdepth render --out "$(WORK)/unseen" --first-seed 21000 --frames 3000 --assets $(ASSETS)
	$(BIN)/glassdepth train bundled-base $(FRAMES) --out "$(WORK)/glassdepth-base"
	$(BIN)/glassdepth train bundled-small $(FRAMES) --out "$(WORK)/glassdepth-small" --set "teacher=$(WORK)/glassdepth-base"
	$(BIN)/glassdepth train bundled-repair --data "$(WORK)/unseen" --out "$(WORK)/repair" \
		--set "start=$(WORK)/glassdepth-base"
	$(call BUNDLE,glassdepth-base)
	$(call BUNDLE,glassdepth-small)
	$(call BUNDLE,repair)

# The paper's table 3 on DPT-Large. SETS names more folders to score. Every step resumes.
study: $(VENV)/.installed assets
	$(BIN)/glassdepth render --out "$(STUDY)/renders" --frames 801 --size 320x256 --assets $(ASSETS)
	$(BIN)/glassdepth render --out "$(STUDY)/held-out" --first-seed 900000 --frames 120 --size 320x256 --assets $(ASSETS)
	$(call ARM,neither,false,none)
	$(call ARM,tone,true,none)
	$(call ARM,printed,false,printed)
	$(call ARM,floored,false,floored)
	$(call ARM,both,true,signed)
	$(BIN)/python benchmarks/study.py "$(STUDY)" $(SETS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "$(TORCH)"
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
