"""The kernels' tests again, on other instruction sets. A process has only one, so each gets its own."""

import os
import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from seq2seq.kernels.cores import available_cores
from seq2seq.kernels.cpu.machine import INSTRUCTION_SETS, instruction_set, supported
from tests.support import environment

ROOT = Path(__file__).parents[2]
NATIVE = [each.name for each in supported() if each != instruction_set()]
EMULATED = ["avx512-bf16:emulated", "avx512:emulated", "neon-dot:emulated"]
WHOLLY = ["avx2", "generic"]  # the others differ from these, or from the best, in their products alone
# A processor, and the instruction that each format's products must use on it.
INTRINSICS = {
    "avx512-bf16": ("znver4", {"bf16": "vdpbf16ps", "int8": "vpdpbusd"}),
    "avx2-vnni": ("alderlake", {"int16": "vpdpwssd", "int8": "vpdpbusd"}),
}
# Compiles and links, but runs nothing, and prints each format's file.
COMPILE = """
import sys
from seq2seq.kernels.cpu import cache
from tests.kernels.rig import DEVICE, Rig
rig = Rig()
for each in sys.argv[1:]:
    rig.program.product(rig.out(1, 1), DEVICE.packed(1, 1, each), None, rig.out(1, 1))
for launch in rig.program.launches:
    assert cache.address(launch.kernel)
    print(cache.folder() / launch.kernel.symbol)
"""


def python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=environment(**variables), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rerun(name):
    tests = "tests/kernels" if name in WHOLLY else "tests/kernels/test_products.py"
    processor = {"NUMBA_CPU_NAME": name} if name == "generic" else {}
    return python("-m", "pytest", "-qx", "-p", "no:cacheprovider", tests, SEQ2SEQ_ISA=name, **processor)


@pytest.fixture(scope="module")
def reruns(request):
    """Those that were selected, side by side, since compiling takes only one core."""
    names = [item.callspec.params["name"] for item in request.session.items if "reruns" in item.fixturenames]
    with ThreadPoolExecutor(min(4, available_cores())) as pool:
        yield {name: pool.submit(rerun, name) for name in names}
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", [*NATIVE, *EMULATED])
def test_the_kernels_are_right_on(name, reruns):
    assert " passed" in reruns[name].result()


def inner_loops(listing, instruction):
    """The straight runs of code that end in a jump backwards and hold the instruction."""
    code = [(int(address, 16), text) for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.M)]
    for end, text in code:
        if (jump := re.match(r"j\w+\s+(?:0x)?([0-9a-f]+)", text)) and (start := int(jump[1], 16)) < end:
            body = [line for address, line in code if start <= address < end]
            if any(instruction in line for line in body) and not any(line.startswith("j") for line in body):
                yield body


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="compiles for x86")
@pytest.mark.parametrize("chosen", [each for each in INSTRUCTION_SETS if each.name in INTRINSICS], ids=lambda e: e.name)
def test_real_intrinsics_compile_and_keep_their_sums_in_registers(chosen, tmp_path):
    processor, instructions = INTRINSICS[chosen.name]
    features = ",".join(f"+{each}" for each in chosen.needs.split())
    variables = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features, "SEQ2SEQ_ISA": chosen.name}
    files = python("-c", COMPILE, *instructions, SEQ2SEQ_CACHE=os.fspath(tmp_path), **variables).splitlines()
    if sys.platform != "linux" or not shutil.which("objdump"):
        pytest.skip("they compile, but reading the code needs objdump")
    for file, instruction in zip(files, instructions.values(), strict=True):
        (code := tmp_path / "kernel.o").write_bytes(Path(file).read_bytes()[32:])  # after the checksum
        listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", code], text=True)
        loops = list(inner_loops(listing, instruction))
        assert max((sum(instruction in line for line in body) for body in loops), default=0) >= 12, instruction
        assert not [line for body in loops for line in body if re.search(r"mm\d+,.*\(%r[sb]p\)", line)]
