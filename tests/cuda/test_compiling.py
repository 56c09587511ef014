"""Every kernel as PTX, and as machine code for three generations of GPU."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from seq2seq.architecture import Architecture
from seq2seq.decoding.scorers import PairScorer, StepScorer
from seq2seq.decoding.search import BeamSearch, SearchSettings
from seq2seq.kernels import store
from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.cuda import context, driver, program
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe

ASSEMBLE = """
import sys
from seq2seq.kernels.cuda.compiler import assemble
for ptx in sys.stdin.read().split("\\0"):
    assert assemble(ptx, (8, 0))
    if "bf16" not in ptx:
        assert assemble(ptx.replace(".target sm_80", ".target sm_75"), (7, 5))
"""


@pytest.fixture(scope="module")
def every_ptx(gpu):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "LARGE", 8 * 32)
        for cell, precision in [("lstm", "16-bit"), *((cell, "float32") for cell in CELLS)]:
            shape = Architecture(8, 8, cell=cell, width=8, encoder=(8,), decoder=(8,))
            for optimiser in "shampoo", "sgd":
                recipe = Recipe(dropout=0.1, optimiser=optimiser, batch_tokens=8, precision=precision)
                (model,) = Learner(shape, recipe, gpu, 8).members
            PairScorer(gpu, [model], 8, alignments=True)
            BeamSearch(gpu, StepScorer(gpu, [model], 1, 8), SearchSettings(), 1, 8, [0])
    gpu.context.load_requested()
    folder = context.folder(gpu.context.capability)
    return {each: store.fetch(folder / each.symbol).partition(b"\0")[0].decode() for each in gpu.context.functions}


def test_no_kernel_is_left_out(every_ptx):
    launched = set(re.findall(r'"(\w+\.\w+)["\:]', Path(program.__file__).read_text()))
    assert len(launched) > 20
    assert launched <= {each.name.partition(":")[0] for each in every_ptx}


def test_kernels_hold_no_float64_no_calls_and_no_arrays_of_their_own(every_ptx):
    for kernel, ptx in every_ptx.items():
        assert not re.findall(r"\.f64|\scall\b|\.local", ptx), kernel.name
        assert ("mma.sync" in ptx) == (":bf16" in kernel.name), kernel.name


def test_blocks_that_meet_never_use_the_read_only_cache(every_ptx):
    """The simulator has no caches, so it would not notice."""
    assert not [kernel.name for kernel, ptx in every_ptx.items() if "acquire" in ptx and "ld.global.nc" in ptx]


def test_kernels_assemble_for_older_gpus(every_ptx):
    subprocess.run([sys.executable, "-c", ASSEMBLE], input="\0".join(every_ptx.values()), text=True, check=True)


def header(*names):
    """Without comments. They come with NVIDIA's packages."""
    folders = find_spec("nvidia").submodule_search_locations
    files = [next((file for each in folders for file in Path(each).glob(f"*/include/{name}")), None) for name in names]
    if not all(files):
        pytest.skip(f"{names[0]} is not installed")
    return re.sub(r"/\*.*?\*/", "", "".join(each.read_text() for each in files), flags=re.DOTALL)


@pytest.mark.parametrize(
    ("table", "files", "prefixes"),
    [
        (driver.DRIVER, ["cuda.h"], ("CU_", "CUDA_E")),
        (driver.BLAS, ["cublas_api.h", "library_types.h"], ("CUBLAS", "CUDA_R")),
    ],
    ids=["driver", "cublas"],
)
def test_our_declarations_equal_nvidias(table, files, prefixes):
    text = header(*files)
    current = {symbol: name for name, symbol in re.findall(r"#define (cu\w+) +(?:__CUDA_API_PT..\()?(cu\w+)", text)}
    for symbol, kinds in table.items():
        parameters = re.search(rf"API {current.get(symbol, symbol)}\((.*?)\)", text, re.DOTALL)[1].split(",")
        wide = r"\*|size_t|long long|Handle_t|Stream_t|CU(context|stream|graph|graphExec|module|function|deviceptr) "
        sizes = [8 if re.search(wide, each) else 1 if "char" in each else 4 for each in parameters]
        assert sizes == list(map(driver.ctypes.sizeof, kinds)), symbol
    for name, value in vars(driver).items():
        if name.startswith(prefixes):
            assert int(re.search(rf"\b{name} *= *(-?\w+)", text)[1], 0) == value, name
