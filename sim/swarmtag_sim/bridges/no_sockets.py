"""Keeps a program from opening any socket. It needs Linux, but no privilege and no namespace.

ArduPilot binds its physics and radio sockets to every interface, and has no option against that.
Under this seccomp filter `socket()` returns 0, so the program takes its standard input for each
socket that it asks for. That is one end of a SOCK_SEQPACKET pair, which ignores the address in
`sendto` and refuses `bind`. It closes ports, and is no sandbox.
"""

import ctypes
import os
import platform
import struct
import sys

# By machine: its AUDIT_ARCH, and the number of the system call `socket`.
MACHINES = {"x86_64": (0xC000_003E, 41), "aarch64": (0xC000_00B7, 198)}
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06  # classic BPF
CALL, ARCHITECTURE = 0, 4  # offsets in struct seccomp_data
ALLOW, ANSWER_ZERO, KILL = 0x7FFF_0000, 0x0005_0000, 0x8000_0000
SET_SECCOMP, SET_TIMER_SLACK, SET_NO_NEW_PRIVS, FILTER_MODE = 22, 29, 38, 2  # of prctl


def deny_sockets() -> None:
    """For good, to the calling thread and to the processes that it starts. Raises `OSError`."""
    if sys.platform != "linux" or platform.machine() not in MACHINES:
        raise OSError(f"that needs Linux on {' or '.join(MACHINES)}")
    architecture, socket_call = MACHINES[platform.machine()]
    rules = [
        (LOAD, 0, 0, ARCHITECTURE),
        (JUMP_IF_EQUAL, 1, 0, architecture),
        (RETURN, 0, 0, KILL),  # a 32-bit program numbers its calls otherwise
        (LOAD, 0, 0, CALL),
        (JUMP_IF_EQUAL, 0, 1, socket_call),
        (RETURN, 0, 0, ANSWER_ZERO),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = ctypes.create_string_buffer(struct.pack("HP", len(rules), ctypes.addressof(code)))
    prctl(SET_NO_NEW_PRIVS, 1)
    prctl(SET_SECCOMP, FILTER_MODE, ctypes.addressof(program))


def prctl(option: int, first: int, second: int = 0) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))):
        raise OSError(os.strerror(ctypes.get_errno()))
