"""The calls that we make to NVIDIA's driver and to cuBLAS, as cuda.h and cublas_api.h declare them."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_ulonglong, c_void_p
from typing import Any

from seq2seq.errors import Seq2SeqError

P = c_void_p  # a handle, or an address on either side
_LAUNCH = [P, *[c_uint] * 7, P, P]  # the function; the grid, block and shared memory; the stream and arguments
DRIVER: dict[str, list] = {
    "cuInit": [c_uint],
    "cuGetErrorName": [c_int, P],
    "cuDriverGetVersion": [P],
    "cuDeviceGetCount": [P],
    "cuDeviceGet": [P, c_int],
    "cuDeviceGetName": [P, c_int, c_int],
    "cuDeviceGetAttribute": [P, c_int, c_int],
    "cuDevicePrimaryCtxRetain": [P, c_int],
    "cuCtxSetCurrent": [P],
    "cuMemGetInfo_v2": [P, P],
    "cuMemAlloc_v2": [P, c_size_t],
    "cuMemAllocHost_v2": [P, c_size_t],
    "cuMemFree_v2": [P],
    "cuMemsetD8Async": [P, c_ubyte, c_size_t, P],
    "cuMemcpyHtoDAsync_v2": [P, P, c_size_t, P],
    "cuMemcpyDtoHAsync_v2": [P, P, c_size_t, P],
    "cuModuleLoadData": [P, P],
    "cuModuleGetFunction": [P, P, c_char_p],
    "cuFuncGetAttribute": [P, c_int, P],
    "cuFuncSetAttribute": [P, c_int, c_int],
    "cuOccupancyMaxActiveBlocksPerMultiprocessor": [P, P, c_int, c_size_t],
    "cuLaunchKernel": [*_LAUNCH, P],
    "cuLaunchCooperativeKernel": _LAUNCH,
    "cuStreamCreate": [P, c_uint],
    "cuStreamSynchronize": [P],
    "cuStreamBeginCapture_v2": [P, c_int],
    "cuStreamGetCaptureInfo_v3": [P] * 7,
    "cuStreamUpdateCaptureDependencies_v2": [P, P, P, c_size_t, c_uint],
    "cuStreamEndCapture": [P, P],
    "cuGraphInstantiateWithFlags": [P, P, c_ulonglong],
    "cuGraphLaunch": [P, P],
    "cuGraphDestroy": [P],
    "cuGraphExecDestroy": [P],
}
_MATRIX = [P, c_int, c_int]  # its address, type and leading dimension
BLAS: dict[str, list] = {
    "cublasCreate_v2": [P],
    "cublasSetStream_v2": [P, P],
    "cublasSetWorkspace_v2": [P, P, c_size_t],
    "cublasGemmEx": [P, *[c_int] * 5, P, *_MATRIX, *_MATRIX, P, *_MATRIX, c_int, c_int],
}
# Other calls keep the GIL: they take microseconds, and getting it back from a busy thread takes milliseconds.
_WAITS = "cuInit", "cuDevicePrimaryCtxRetain", "cuStreamSynchronize"

CUDA_ERROR_OUT_OF_MEMORY = 2
CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16
CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75
CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76
CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97
CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1
CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
CU_STREAM_NON_BLOCKING = 1
CU_STREAM_CAPTURE_MODE_RELAXED = 2
CU_STREAM_SET_CAPTURE_DEPENDENCIES = 1
CUBLAS_STATUS_ALLOC_FAILED = 3
CUBLAS_OP_N = 0
CUBLAS_OP_T = 1
CUBLAS_COMPUTE_32F = 68
CUBLAS_GEMM_DEFAULT = -1
CUDA_R_32F = 0
CUDA_R_16BF = 14


class NoGpu(Seq2SeqError):
    """The usual case, which is not worth a warning."""


class GpuFull(Seq2SeqError):
    def __init__(self) -> None:
        super().__init__(
            "the GPU's memory is full. In training, lower --pass-tokens (a batch is then taken in smaller passes) "
            "or --hidden; in translation, lower --batch-size or --beam. Or use --device cpu"
        )


def load(name: str) -> Any:
    """`driver` or `cublas`. Raises OSError if there is no driver."""
    if name == "driver":
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return ctypes.CDLL(load_nvidia_dynamic_lib(name).abs_path)


class Library:
    """A library's functions, which raise when they fail."""

    def __init__(self, name: str) -> None:
        self._library = load(name)

    def __getattr__(self, name: str) -> Callable[..., None]:
        prototype = ctypes.CFUNCTYPE if name in _WAITS else ctypes.PYFUNCTYPE
        entry = ctypes.cast(getattr(self._library, name), c_void_p).value or 0
        function = prototype(c_int, *(DRIVER | BLAS)[name])(entry)

        def call(*arguments: Any) -> None:
            if status := function(*arguments):
                raise self._failure(name, status)

        setattr(self, name, call)
        return call

    def _failure(self, name: str, status: int) -> Seq2SeqError:
        if status == (CUDA_ERROR_OUT_OF_MEMORY if name in DRIVER else CUBLAS_STATUS_ALLOC_FAILED):
            return GpuFull()
        text = c_char_p()
        if name in DRIVER:
            self._library.cuGetErrorName(status, ctypes.byref(text))
        return Seq2SeqError(f"{name} failed with {text.value.decode() if text.value else f'status {status}'}")


def open_driver() -> Library:
    """Loaded, but not started."""
    try:
        return Library("driver")
    except OSError as error:
        raise NoGpu("no NVIDIA GPU was found (its driver is not installed)") from error


def start() -> Library:
    """The driver, if it has a GPU to offer."""
    cuda = open_driver()
    try:
        cuda.cuInit(0)
    except Seq2SeqError as error:
        raise NoGpu(f"no NVIDIA GPU was found ({error})") from error
    return cuda


def answer(function: Callable[..., None], *arguments: Any, kind: Any = c_void_p) -> int:
    """The result of a function that writes it through its first argument."""
    result = kind()
    function(ctypes.byref(result), *arguments)
    return result.value
