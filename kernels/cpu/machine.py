"""What this CPU can do: its features, and the best instruction set that they allow."""

import ctypes
import os
import sys
from dataclasses import dataclass, replace
from functools import cache

import llvmlite.binding as llvm

from seq2seq.errors import Seq2SeqError

TILE_ROWS = 6
# How LLVM's names begin for the CPUs that have efficiency cores beside their fast ones.
HYBRID_CPUS = ("apple", "alderlake", "raptorlake", "meteorlake", "arrowlake", "lunarlake", "pantherlake")


@dataclass(frozen=True)
class InstructionSet:
    name: str
    needs: str  # LLVM's names for the features
    lanes: int  # float32s in a vector
    tile_vectors: int  # a register tile is TILE_ROWS rows of this many vectors
    sixteen_bit: str  # the fastest weight format of at least that size
    byte_product: str  # the instruction that multiplies int8, if there is one
    emulated: bool = False  # the same arithmetic from portable instructions, so that any machine can test it

    @property
    def panel(self) -> int:
        """Columns in a register tile, and so in a panel of packed weights."""
        return self.lanes * self.tile_vectors


_AVX512 = "avx2 fma avx512f avx512bw avx512dq avx512vl"
INSTRUCTION_SETS = (  # best first
    InstructionSet("avx512-bf16", _AVX512 + " avx512vnni avx512bf16", 16, 4, "bf16", "vpdpbusd"),
    InstructionSet("avx512-vnni", _AVX512 + " avx512vnni", 16, 4, "int16", "vpdpbusd"),
    InstructionSet("avx512", _AVX512, 16, 4, "int16", "vpmaddubsw"),
    InstructionSet("avx2-vnni", "avx2 fma avxvnni", 8, 2, "int16", "vpdpbusd"),
    InstructionSet("avx2", "avx2 fma", 8, 2, "int16", "vpmaddubsw"),
    InstructionSet("neon-dot", "neon dotprod", 4, 4, "float32", "sdot"),
    InstructionSet("neon", "neon", 4, 4, "float32", ""),
    InstructionSet("generic", "", 4, 2, "float32", ""),
)


@cache
def processor() -> tuple[str, frozenset[str]]:
    """The CPU's name and features. Numba's variables override them, as they do for its own code."""
    name = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if name == "generic" else None)
    if features is None:
        features = llvm.get_host_cpu_features().flatten()
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    if llvm.get_process_triple().startswith(("aarch64", "arm64")):
        present.add("neon")  # part of the architecture, so not every system lists it
        if not name and _has_dot_product():
            present.add("dotprod")
    return name or llvm.get_host_cpu_name(), frozenset(present)


def _has_dot_product() -> bool:
    """LLVM does not report this ARM feature. Every Mac has it, and Linux tells through AT_HWCAP."""
    if sys.platform == "linux":
        return bool(ctypes.CDLL(None).getauxval(16) >> 20 & 1)
    return sys.platform == "darwin"


def has_uneven_cores() -> bool:
    return processor()[0].startswith(HYBRID_CPUS)


def supported() -> list[InstructionSet]:
    return [each for each in INSTRUCTION_SETS if processor()[1].issuperset(each.needs.split())]


@cache
def instruction_set() -> InstructionSet:
    """The best one, unless SEQ2SEQ_ISA forces NAME or NAME:emulated."""
    name, _, mode = os.environ.get("SEQ2SEQ_ISA", "").partition(":")
    choices = INSTRUCTION_SETS if mode == "emulated" else supported()
    for each in choices:
        if name in ("", each.name):
            return replace(each, emulated=mode == "emulated")
    raise Seq2SeqError(f"SEQ2SEQ_ISA is {name}, but this CPU runs only {', '.join(e.name for e in choices)}")


def target_machine() -> llvm.TargetMachine:
    """This CPU, held to the chosen instruction set."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    (name, present), chosen, triple = processor(), instruction_set(), llvm.get_process_triple()
    features = [f"+{each}" for each in sorted(present if chosen.emulated else chosen.needs.split())]
    if triple.startswith("x86") and not chosen.emulated:
        # A CPU's name implies features that a virtual machine, or the chosen set, may lack.
        features = ["-avx", "-avx512f", *features]
    if "windows" in triple:
        triple += "-elf"  # the only format that LLVM's loader fully supports there
    relocation = "static" if triple.startswith("x86") else "default"
    return llvm.Target.from_triple(triple).create_target_machine(
        name, ",".join(features), opt=3, reloc=relocation, jit=True
    )
