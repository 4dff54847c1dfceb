"""The slow checks of flashing, against real sshd servers on this machine. Run it as root.

python benchmarks/boards.py fleet             24 boards: set-up, flashes, and one that hangs
python benchmarks/boards.py interruptions     flashes that are killed or meet a full disk
python benchmarks/boards.py python COMMAND    a bare board whose Python is COMMAND
python benchmarks/boards.py systemd           the unit, under a real `systemd --user`
"""

import os
import signal
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import click
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/boards"))
from interruptions import DISK, suffer
from lab import ROOT, Lab

UID = 4242
# It runs in the board's own mount namespace, so the user and /run exist nowhere else. systemd
# manages the control group that it starts in, so it is given an empty one.
BOOT = """
mount -t tmpfs -o mode=755 run /run
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /run/sshd /run/systemd/system /run/user/{uid} {group}
{{ cat /etc/passwd; echo pilot:x:{uid}:{uid}::{home}:/bin/sh; }} > /run/passwd
mount --bind /run/passwd /etc/passwd
chown -R {uid} {home} /run/user/{uid} {group}
(
    echo 0 > {group}/cgroup.procs
    exec setpriv --reuid {uid} --regid {uid} --clear-groups env -i HOME={home} \\
        XDG_RUNTIME_DIR=/run/user/{uid} /lib/systemd/systemd --user --unit=paths.target
) &
"""


@contextmanager
def new_lab(patient=True):
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder), patient=patient) as lab:
        lab.folder.chmod(0o755)
        yield lab


def timed(what, lab, *arguments, status=0):
    began = time.monotonic()
    result, _ = lab.cli(*arguments, status=status)
    print(f"{what}: {time.monotonic() - began:.1f} s", flush=True)
    return result["boards"]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return value


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.option("--boards", default=24)
def fleet(boards):
    with new_lab(patient=False) as lab:
        for number in range(boards):
            lab.add("red" if number < boards / 3 else "blue", bare=True)
        timed(f"first set-up of {boards} boards", lab, "flash", "hover")
        timed("flash", lab, "flash", "champion")
        timed("boards", lab, "boards")
        timed("rollback", lab, "rollback")
        lab.hosts[0].set_python("exec sleep 1000")
        rows = timed("flash, with one board that hangs", lab, "flash", "champion", status=3)
        print(sum(row["outcome"] == "switched" for row in rows), "switched")


@main.command()
@click.option("--count", default=210)
def interruptions(count):
    with new_lab() as lab:
        outcomes = suffer(lab, lab.add(disk=DISK), count)
    for (kind, work, model), times in sorted(outcomes.items()):
        print(f"{kind} in a {work}: {times} started the {model} model")


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("command", nargs=-1, required=True)
def python(command):
    with new_lab() as lab:
        host = lab.add(bare=True)
        host.set_python(f'exec {" ".join(command)} -S "$@"')
        timed("first set-up", lab, "flash", "champion")
        (row,) = lab.cli("boards")[0]["boards"]
        assert host.start_model() == row["model"]["sha256"]
        print(row["machine"], "Python", row["python"], f"{row['model']['latency'] * 1000:.2f} ms")
        print(*sorted(path.stem for path in host.root.glob("libraries/*/*.dist-info")))
        print(int(host.ssh(f"du -s -B1 ~/{ROOT}").split()[0]) // 10**6, "MB")
        match = ("match", "--teams", "1v1", "--blue", "hover", "--headless", "--speed", "max")
        result, _ = lab.cli(*match)
        print("match:", result["red"]["tags"], "tags,", result["missed_decisions"], "missed")


@main.command()
def systemd():
    group = f"/sys/fs/cgroup/swarmtag-{os.getpid()}"
    with new_lab() as lab:
        prelude = BOOT.format(uid=UID, group=group, home=lab.folder / "home-1")
        variables = f"XDG_RUNTIME_DIR=/run/user/{UID}"
        host = lab.add(bare=True, user="pilot", prelude=prelude, variables=variables)
        host.set_python('exec /usr/bin/python3 -S "$@"')
        try:
            exercise_unit(lab, host)
        finally:
            inside = Path(f"/proc/{host.sshd.pid}/root{group}")
            (inside / "cgroup.kill").write_text("1")
            wait_for(lambda: "populated 0" in (inside / "cgroup.events").read_text())
            for folder, _, _ in os.walk(inside, topdown=False):
                Path(folder).rmdir()


def exercise_unit(lab, host):
    def show(name):
        return host.ssh(f"systemctl --user show --value --property={name} swarmtag")

    def running_agent(restarts):
        wait_for(lambda: (show("NRestarts"), show("ActiveState")) == (str(restarts), "active"))
        return psutil.Process(int(show("MainPID")))

    wait_for(lambda: "yes" in host.ssh("test -S $XDG_RUNTIME_DIR/systemd/private && echo yes || :"))
    for model in ("evader", "hover"):
        lab.cli("flash", model)
    assert lab.cli("boards")[0]["boards"][0]["watchdog"]
    complaints = host.ssh("systemd-analyze --user verify swarmtag.service 2>&1")
    assert not complaints, complaints
    arguments = ("match", "--teams", "1v1", "--blue", "chaser", "--headless")
    result, _ = lab.cli(*arguments, "--red", "hover", "--speed", "max")
    assert show("ActiveState") == "inactive"
    print("match flown, and the unit stopped;", result["missed_decisions"], "decisions missed")

    match = lab.start(*arguments, "--red", "hover")
    agent = running_agent(0)
    status = Path(f"/proc/{agent.pid}/status").read_text()
    assert agent.uids().effective == UID and "NoNewPrivs:\t1" in status
    wait_for(lambda: lab.cli("boards")[0]["boards"][0]["agent"] == "armed")
    for restarts, number in enumerate((signal.SIGKILL, signal.SIGSTOP), 1):
        began = time.monotonic()
        agent.send_signal(number)
        agent = running_agent(restarts)
        print(f"in flight, back {time.monotonic() - began:.1f} s after {number.name}")

    record = host.record()
    (host.root / "models" / f"{record['current']['sha256']}.onnx").write_bytes(b"")
    agent.kill()
    running_agent(3)
    assert host.model() == "evader"
    print("restarted on a damaged model:", host.record()["fell_back"])
    match.terminate()
    match.communicate()
    assert show("ActiveState") == "inactive"


if __name__ == "__main__":
    main()
