"""Runs on the board, sent afresh at the start of each conversation. The ground never imports it.

It needs only the standard library: no pip and no venv. It reads as Python 3.6, so that it can say
that a board's Python is too old. Each order is a line of JSON: `look`, `probe`, `install` or
`enter`.

    program -> programs/X    swarmtag_core, swarmtag_onboard, `run` and manifest.json
    libraries/Y              the unpacked wheels

Both are made beside the live ones and tried. A board's first are live at once. Any later ones are a
candidate, whose own updater checks the model. It makes them live by renaming the folder's link
`forward` to `program`, and goes back with `back`. What is not live at the end is removed.
"""

import contextlib
import fcntl
import grp
import io
import json
import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
import zlib
from pathlib import Path
from typing import Any, Dict, Iterator, Optional, Set

Order = Dict[str, Any]

ROOT = Path.home() / ".local/share/swarmtag"
PROGRAM = ROOT / "program"
MARK = "swarmtag> "
FORMAT = 1
SILENCE, STEP_LIMIT = 60, 120  # s
PULSE = 1.0  # s between signs of life during an installation
CLAIM_PATIENCE = 2.0  # s for the last conversation to wind up
RUN = """#!/bin/sh
cd {program} || exit
export PYTHONPATH={libraries} SWARMTAG_PROVIDER={provider} OPENBLAS_NUM_THREADS=1
exec {python} -s {flags} "$@"
"""


def is_held(name: str) -> bool:
    try:
        with (ROOT / name).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def claim() -> bool:
    """Keep other conversations from changing the board until this one ends."""
    ROOT.mkdir(0o700, parents=True, exist_ok=True)
    for name in ("claimed.lock", "running.lock", "armed.lock"):
        (ROOT / name).touch()
    lock = os.open(ROOT / "claimed.lock", os.O_RDONLY)
    os.set_inheritable(lock, True)
    deadline = time.monotonic() + CLAIM_PATIENCE
    while time.monotonic() < deadline:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            time.sleep(0.05)
    return False


def read_manifest() -> Any:
    try:
        return json.loads((PROGRAM / "manifest.json").read_text())
    except (OSError, ValueError):
        return None


def look(order: Order) -> Order:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    caller, _, own, _ = os.environ.get("SSH_CONNECTION", "   ").split(" ")
    return {
        "claimed": order["claim"] and claim(),
        "running": is_held("running.lock"),
        "armed": is_held("armed.lock"),
        "systemd": bool(runtime and Path(runtime, "systemd/private").exists()),
        "caller": "" if caller == own or caller.startswith("127.") else caller,
        "machine": platform.machine() if sys.maxsize > 2**32 else "32-bit " + platform.machine(),
        "python": sys.version_info[:2],
        "libc": "-".join(platform.libc_ver()),
        "manifest": read_manifest(),
    }


def probe(order: Order) -> Order:
    """ONNX Runtime is tried in a child, as it may abort."""
    jetson = re.match(r"# R(\d+)", read_text("/etc/nv_tegra_release"))
    device, group, failure = order["device"], None, None
    with contextlib.suppress(OSError, KeyError):
        group = str(os.stat(device).st_gid)  # noqa: PTH116 (a Path would take "" for ".")
        group = grp.getgrgid(int(group)).gr_name
    if PROGRAM.exists():
        failure = trial(PROGRAM, "model")
    present, online = (cores(name) for name in ("present", "online"))
    return {
        "jetson_linux": jetson and int(jetson.group(1)),
        "offline_cores": sorted(present - online),
        "device_group": group,
        "device_opens": os.access(device, os.R_OK | os.W_OK),
        "runtime_failure": failure,
    }


def cores(kind: str) -> Set[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", read_text("/sys/devices/system/cpu/" + kind))
    return {core for first, last in spans for core in range(int(first), int(last or first) + 1)}


def read_text(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def new_folder(kind: str) -> Path:
    (ROOT / kind).mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(dir=ROOT / kind))


def unpack(size: int, folder: Path) -> None:
    archive = io.BytesIO()
    while archive.tell() < size:
        signal.alarm(SILENCE)
        chunk = sys.stdin.buffer.read(min(size - archive.tell(), 1 << 16))
        if not chunk:
            raise OSError("The transfer was cut off")
        archive.write(chunk)
    signal.alarm(STEP_LIMIT)
    packed = zipfile.ZipFile(archive)
    for member in packed.infolist():
        member.filename = re.sub(r"^[^/]+\.data/(pure|plat)lib/", "./", member.filename)
        packed.extract(member, folder)


def try_program(program: Path, libraries: Path, order: Order) -> None:
    python = shutil.which(order["python"]) or sys.executable
    words = {"program": program, "libraries": libraries, "python": Path(python).absolute()}
    words["provider"] = order["manifest"]["provider"]
    quoted = {name: shlex.quote(str(word)) for name, word in words.items()}
    run = program / "run"
    # Only the first run writes bytecode, and the second reads it: a full disk can cut it short.
    for flags in ("", "-B"):
        run.write_text(RUN.format(flags=flags, **quoted))
        run.chmod(0o700)
        cause = trial(program, "model")
        if cause and (not PROGRAM.exists() or trial(PROGRAM, "model")):
            cause = trial(program)  # the old one cannot load the model either, so nothing is lost
        if cause:
            raise OSError(
                f"The new program does not start ({cause}). Check `wheels` and `provider` in the "
                "fleet file, or flash with --reset to install afresh"
            )


def trial(program: Path, *arguments: str) -> str:
    return failure_of(["sh", program / "run", "-m", "swarmtag_onboard.board.trial", *arguments])


def failure_of(command: Any) -> str:
    """Run it, and give its last words if it fails."""
    signal.alarm(STEP_LIMIT + SILENCE)
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=STEP_LIMIT
        )
    except subprocess.TimeoutExpired:
        return "it hangs"
    said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    return (said or "it crashed") if done.returncode else ""


def sync(*arguments: Any) -> None:
    cause = failure_of(["sync", *map(str, arguments)])
    if cause:
        raise OSError(f"The disk did not take the new program ({cause})")


def pulse(done: threading.Event) -> None:
    """A slow board thus differs from a lost one. Each step has its own limit."""
    with contextlib.suppress(OSError):
        while not done.wait(PULSE):
            os.write(1, f"\n{MARK}\n".encode())


def install(order: Order) -> Path:
    """The archives follow the order: the program's, then wheels unless the old libraries stay."""
    done = threading.Event()
    pulses = threading.Thread(target=pulse, args=[done], daemon=True)
    pulses.start()
    try:
        tidy()
        program = new_folder("programs")
        unpack(order["program"], program)
        if order["wheels"] is None:
            libraries = (PROGRAM / "libraries").resolve()
        else:
            libraries = new_folder("libraries")
            for size in order["wheels"]:
                unpack(size, libraries)
        (program / "libraries").symlink_to(libraries)
        (program / "manifest.json").write_text(json.dumps(dict(order["manifest"], format=FORMAT)))
        try_program(program, libraries, order)
        (program / "forward").symlink_to(program.relative_to(ROOT))
        if PROGRAM.exists():
            (program / "back").symlink_to(os.readlink(PROGRAM))
        sync("-f", ROOT)
        if not PROGRAM.exists():
            (program / "forward").replace(PROGRAM)
            sync(ROOT)
    finally:
        done.set()
        pulses.join()
    return program


def tidy() -> None:
    live = {PROGRAM.resolve(), (PROGRAM / "libraries").resolve()}
    for folder in (*ROOT.glob("programs/*"), *ROOT.glob("libraries/*")):
        if folder.resolve() not in live:
            shutil.rmtree(folder)


def enter(order: Order, installed: Optional[Path]) -> None:
    """Hand the conversation to a module of the program, to its end."""
    run = str((installed or PROGRAM) / "run")
    command = [run, "-m", *order["arguments"]]
    if not installed or installed.samefile(PROGRAM):
        os.execv(run, command)
    signal.alarm(0)  # the limit passes to the child, as it does through exec
    subprocess.run(
        [*command, "candidate"], close_fds=False, preexec_fn=lambda: signal.alarm(SILENCE)
    )


def say(message: Order) -> None:
    print("\n" + MARK + json.dumps(message), flush=True)


def orders() -> Iterator[Order]:
    while True:
        signal.alarm(SILENCE)
        line = sys.stdin.buffer.readline()
        if not line.endswith(b"\n"):
            return
        if line.strip():
            yield json.loads(line)


def main() -> None:
    installed = None
    with contextlib.ExitStack() as at_end:
        try:
            for order in orders():
                if order["do"] == "look":
                    say(look(order))
                elif order["do"] == "probe":
                    say(probe(order))
                elif order["do"] == "install":
                    at_end.callback(tidy)
                    installed = install(order)
                    say({})
                else:
                    enter(order, installed)
                    return
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            say({"type": "Refusal", "reason": f"{ROOT}: {cause}."})


if __name__ == "__main__":
    main()
