"""Linux's filters on a program and on a socket. They need no privilege and no namespace.

ArduPilot binds its physics and radio sockets to every interface, and has no option against that.
Under `deny_sockets`, `socket()` returns 0, so the program takes its standard input for each
socket that it asks for. That is one end of a SOCK_SEQPACKET pair, which ignores the address in
`sendto` and refuses `bind`. It closes ports, and is no sandbox.
"""

import ctypes
import os
import platform
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# By machine: its AUDIT_ARCH, and the number of the system call `socket`.
MACHINES = {"x86_64": (0xC000_003E, 41), "aarch64": (0xC000_00B7, 198)}
LOAD, LOAD_BYTE, JUMP_IF_EQUAL, JUMP_IF_SET, RETURN = 0x20, 0x30, 0x15, 0x45, 0x06  # classic BPF
ATTACH_FILTER = 26  # a socket option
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
    prctl(SET_NO_NEW_PRIVS, 1)
    with _assembled(rules) as program:
        prctl(SET_SECCOMP, FILTER_MODE, ctypes.addressof(program))


def drop_odd(connection: socket.socket, offset: int) -> None:
    """Have the kernel drop each packet whose byte at `offset` is odd, so that it wakes nobody."""
    rules = [
        (LOAD_BYTE, 0, 0, offset),
        (JUMP_IF_SET, 0, 1, 1),
        (RETURN, 0, 0, 0),  # how many bytes are kept
        (RETURN, 0, 0, 0xFFFF),
    ]
    with _assembled(rules) as program:
        connection.setsockopt(socket.SOL_SOCKET, ATTACH_FILTER, bytes(program))


@contextmanager
def _assembled(rules: list[tuple[int, int, int, int]]) -> Iterator[ctypes.Array[ctypes.c_char]]:
    """A struct sock_fprog, whose pointer holds within the block."""
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    header = struct.pack("HP", len(rules), ctypes.addressof(code))
    yield ctypes.create_string_buffer(header, len(header))


def prctl(option: int, first: int, second: int = 0) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))):
        raise OSError(os.strerror(ctypes.get_errno()))
