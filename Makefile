# Each target sets up what it needs, in .venv. tasks.py has the chores that run on any system.
PYTHON ?= python3
BIN = .venv/bin

GPU_PYTHON ?= $(BIN)/python
MULTI30K ?= $(SEQ2SEQ_TEST_DATA)/corpora/multi30k
ON_GPU = SEQ2SEQ_TEST_DEVICE=cuda PYTHONPATH=$(CURDIR)
GPU_INSTALLED = $(if $(filter $(BIN)/python,$(GPU_PYTHON)),.venv/installed-gpu)

.PHONY: demo test lint gpu gpu-kernels gpu-sanitize gpu-commands gpu-benchmark

demo test lint:
	$(PYTHON) tasks.py $@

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

.venv/installed-gpu: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[benchmark,cuda,dev,mpi]"
	touch $@
