# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN = .venv/bin
DEMO = runs/demo

GPU_PYTHON ?= $(BIN)/python
MULTI30K ?= $(SEQ2SEQ_TEST_DATA)/corpora/multi30k
ON_GPU = SEQ2SEQ_TEST_DEVICE=cuda PYTHONPATH=$(CURDIR)
GPU_INSTALLED = $(if $(filter $(BIN)/python,$(GPU_PYTHON)),.venv/installed-gpu)

.PHONY: demo test lint gpu gpu-kernels gpu-sanitize gpu-commands gpu-benchmark

demo: .venv/installed
	echo "Where is the station?" | $(BIN)/seq2seq translate
	$(BIN)/python examples/numbers_and_dates.py $(DEMO)/data
	$(BIN)/seq2seq train --source $(DEMO)/data/generated.train.en --target $(DEMO)/data/generated.train.fr \
		--model $(DEMO)/model --hidden 96 --epochs 4 --dropout 0 --batch-tokens 512 --overwrite
	@head -5 $(DEMO)/data/generated.test.en
	head -5 $(DEMO)/data/generated.test.en | $(BIN)/seq2seq translate --model $(DEMO)/model
	$(BIN)/seq2seq evaluate --model $(DEMO)/model \
		--source $(DEMO)/data/generated.test.en --reference $(DEMO)/data/generated.test.fr

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# These need an NVIDIA GPU. See docs/gpu.md.
gpu:
	$(MAKE) --keep-going gpu-kernels gpu-sanitize gpu-benchmark gpu-commands

gpu-kernels: $(GPU_INSTALLED)
	$(ON_GPU) $(GPU_PYTHON) -m pytest --maxfail 20 tests/cuda tests/kernels tests/model/test_network.py tests/decoding/test_search.py \
		tests/training/test_shampoo.py

gpu-sanitize: $(GPU_INSTALLED)
	$(ON_GPU) compute-sanitizer --error-exitcode 1 $(GPU_PYTHON) -m pytest tests/cuda/test_programs.py

gpu-benchmark: $(GPU_INSTALLED)
	$(ON_GPU) $(GPU_PYTHON) benchmarks/gpu.py $(MULTI30K)

gpu-commands: $(GPU_INSTALLED)
	$(ON_GPU) $(GPU_PYTHON) -m pytest --maxfail 20 tests/test_translator.py tests/test_scoring.py \
		tests/test_language_model.py tests/training/test_resuming.py tests/training/test_mpi.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev,mpi,report,serve]"
	touch $@

.venv/installed-gpu: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[benchmark,cuda,dev,mpi]"
	touch $@
