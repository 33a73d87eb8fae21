"""A Windows Job Object, whose processes the system ends when its last handle closes: at our death, at the latest."""

import ctypes
import struct
import sys
from ctypes import wintypes

assert sys.platform == "win32"

_EXTENDED_LIMIT_INFORMATION = 9
_EXTENDED_LIMIT_BYTES = 144 if ctypes.sizeof(ctypes.c_void_p) == 8 else 112
_LIMIT_FLAGS_OFFSET = 16  # After two 64-bit time limits.
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x0101

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class Job:
    def __init__(self, pid: int) -> None:
        self._handle = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        limits = ctypes.create_string_buffer(_EXTENDED_LIMIT_BYTES)
        struct.pack_into("I", limits, _LIMIT_FLAGS_OFFSET, _KILL_ON_JOB_CLOSE)
        _kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMIT_INFORMATION, limits, len(limits))
        process = wintypes.HANDLE(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
        _kernel.AssignProcessToJobObject(self._handle, process)
        _kernel.CloseHandle(process)

    async def terminate(self, seconds: float) -> None:
        """Windows has no signal that asks a process without a console to leave, so there is nothing to wait for."""
        _kernel.TerminateJobObject(self._handle, 1)

    def kill(self) -> None:
        _kernel.CloseHandle(self._handle)
