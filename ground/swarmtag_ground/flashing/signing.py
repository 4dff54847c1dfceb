"""The key with which the ground machine signs models, and the list of those that boards trust."""

import subprocess
from pathlib import Path

from swarmtag_core.boards.signatures import MAX_BYTES, NAMESPACE, PRINCIPAL, check_signature
from swarmtag_core.errors import InputError
from swarmtag_core.storage.files import write_whole

KEY, SIGNERS = "signing", "allowed_signers"


def make_signers(folder: Path) -> str:
    """The list in `folder`. If there is none, a key is made and listed."""
    if not (folder / SIGNERS).exists():
        if not (folder / KEY).exists():
            _ssh_keygen("-q", "-t", "ed25519", "-N", "", "-C", "swarmtag", "-f", folder / KEY)
        public = _ssh_keygen("-y", "-f", folder / KEY)
        write_whole(folder / SIGNERS, f"{PRINCIPAL} ".encode() + public)
    return read_signers(folder)


def read_signers(folder: Path) -> str:
    path = folder / SIGNERS
    return path.read_text("utf-8-sig", errors="replace") if path.exists() else ""


def find_signature(model: bytes, path: Path, folder: Path) -> bytes:
    """The good signature in `<path>.sig`, or with no such file one by this machine's key."""
    signers, beside = make_signers(folder), path.with_name(f"{path.name}.sig")
    if beside.is_file():
        with beside.open("rb") as file:
            signature = file.read(MAX_BYTES + 1).replace(b"\r\n", b"\n")
    elif (folder / KEY).exists():
        signature = _ssh_keygen("-Y", "sign", "-n", NAMESPACE, "-f", folder / KEY, given=model)
    else:
        signature = b""
    mend = f"Sign it as {beside.name} with a key that is listed in {folder / SIGNERS}."
    check_signature(model, str(path), signature, signers, mend)
    return signature


def _ssh_keygen(*arguments: str | Path, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["ssh-keygen", *arguments], input=given, capture_output=True)
    except FileNotFoundError:
        raise InputError("This machine has no `ssh-keygen`. Install OpenSSH's client.") from None
    if done.returncode:
        raise InputError(f"ssh-keygen failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
