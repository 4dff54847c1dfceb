"""Checks a model's signature with OpenSSH, which every board has."""

import os
import subprocess
from contextlib import ExitStack

from swarmtag_core.errors import InputError

NAMESPACE = "swarmtag-model"  # so that a signature made for anything else is worth nothing here
PRINCIPAL = "swarmtag"
MAX_BYTES = 8_000  # of a signature or a list of signers: each must fit in a pipe


def check_signature(model: bytes, name: str, signature: bytes, signers: str, mend: str) -> None:
    """`signers` is in the form of OpenSSH's allowed_signers."""
    if not signature:
        raise InputError(f"{name} is not signed. {mend}")
    with ExitStack() as stack:
        # Pipes, as this must work on a full disk.
        pipes = [_fill_pipe(content, name, stack) for content in (signature, signers.encode())]
        files = ["-s", f"/dev/fd/{pipes[0]}", "-f", f"/dev/fd/{pipes[1]}"]
        command = ["ssh-keygen", "-Y", "verify", "-I", PRINCIPAL, "-n", NAMESPACE, *files]
        done = subprocess.run(command, input=model, pass_fds=pipes, capture_output=True)
    if done.returncode:
        altered = b"incorrect signature" in done.stderr
        cause = "was altered after it was signed" if altered else "has no signature of a known key"
        raise InputError(f"{name} {cause}. {mend}")


def _fill_pipe(content: bytes, name: str, stack: ExitStack) -> int:
    if len(content) > MAX_BYTES:
        raise InputError(f"{name}: a signature or a list of signers may hold {MAX_BYTES:,} bytes.")
    reader, writer = os.pipe()
    stack.callback(os.close, reader)
    os.write(writer, content)
    os.close(writer)
    return reader
