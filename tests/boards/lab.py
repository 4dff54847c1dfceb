"""Test hosts: one real sshd each, with a home folder, keys and an SSH configuration of their own.

The tests and benchmarks/boards.py share it.
"""

import functools
import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import tomli_w

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
ROOT = ".local/share/swarmtag"
GROUND = "10.77.0.254"  # inside the lab's own network namespaces
BOARD_COMMANDS = ("flash", "boards", "rollback")
START = """
from swarmtag_onboard.board import ROOT
from swarmtag_onboard.board.store import Store
print(Store(ROOT).start().sha256)
"""


@functools.cache
def may_isolate():
    """Whether hosts can have networks and disks of their own. It takes a real root."""
    command = "unshare --net --mount ip link add lab type bridge"
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


class Host:
    def __init__(self, lab, name, vehicle, home, sshd):
        self.lab, self.name, self.vehicle, self.sshd = lab, name, vehicle, sshd
        self.home = lab.folder / f"/proc/{sshd.pid}/root{home}"  # with the host's own mounts
        self.root = self.home / ROOT

    def ssh(self, command):
        ssh = [*self.lab.on_ground, "ssh", "-F", self.lab.config, self.name, command]
        done = subprocess.run(ssh, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start_model(self):
        """The hash of the model that an agent would start with now."""
        return self.ssh(f"~/{ROOT}/program/run -c {shlex.quote(START)}")

    def record(self):
        return json.loads((self.root / "board.json").read_text())

    def model(self):
        return self.record()["current"]["name"]

    def set_python(self, script):
        (self.home / "python").write_text(f"#!/bin/sh\n{script}\n")
        (self.home / "python").chmod(0o755)

    def processes(self):
        """All that run on it but sshd itself."""
        return psutil.Process(self.sshd.pid).children(recursive=True)

    def kill_all(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Lab(ExitStack):
    """With `apart`, each host and the ground machine has its own network."""

    def __init__(self, folder, apart=False, patient=True):
        super().__init__()
        self.folder, self.apart, self.hosts, self.on_ground = folder, apart, [], []
        self.ground = GROUND if apart else None
        self.patient = patient  # so that a busy machine does not pass for a stalled board
        self.config, self.fleet = folder / "ssh_config", folder / "fleet.toml"
        self.environment = os.environ | {
            "SWARMTAG_SSH_CONFIG": str(self.config),
            "SWARMTAG_KEYS": str(folder / "keys"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        (folder / "no-wheels").mkdir(parents=True)
        for name in ("user", "host"):
            _run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
        (folder / "known_hosts").write_text("lab " + (folder / "host.pub").read_text())
        self.config.write_text(
            f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
            "HostKeyAlias lab\n"
        )
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # noqa: PTH103 (as root, sshd needs it)
        if apart:
            self._ground = self._start(["unshare", "--net", "sleep", "infinity"], "sleep")
            self.on_ground = inside(self._ground)
            for command in (
                "link set lo up",
                "link add lab type bridge",
                f"address add {GROUND}/24 dev lab",
                "link set lab up",
            ):
                _run(*self.on_ground, "ip", *command.split())

    def add(self, team="red", bare=False, disk=None, user=None, prelude="", variables="", **fields):
        """A board. Unless it is `bare`, its Python has the libraries, and it is sent no wheels.

        `disk` is the size of its home folder, and `prelude` a script that is run before its sshd.
        """
        number = len(self.hosts) + 1
        name, home = f"board-{number}", self.folder / f"home-{number}"
        home.mkdir()
        address, port = (f"10.77.0.{number}", 22) if self.apart else ("127.0.0.1", _free_port())
        (settings := self.folder / f"sshd-{number}").write_text(
            f"ListenAddress {'0.0.0.0' if self.apart else address}:{port}\n"
            f"HostKey {self.folder}/host\nAuthorizedKeysFile {self.folder}/user.pub\n"
            f"SetEnv HOME={home} {variables}\nPidFile none\nStrictModes no\nUsePAM no\n"
            "PermitUserRC no\nPasswordAuthentication no\n"
        )
        if disk:
            prelude += f"\nmount -t tmpfs -o size={disk} board {home}"
        namespaces = ["--net"] * self.apart + ["--mount"] * bool(prelude)
        script = f"{prelude}\nexec {SSHD} -D -f {settings} -E {settings}.log"
        sshd = self._start(["unshare", *namespaces, "sh", "-ec", script], "sshd")
        if self.apart:
            self._plug_in(sshd, name, address)
        log = settings.with_name(f"{settings.name}.log")
        _wait(lambda: log.exists() and "Server listening" in log.read_text(), sshd)
        with self.config.open("a") as config:
            config.write(
                f"Host {name}\nHostName {address}\nPort {port}\nUser {user or getpass.getuser()}\n"
            )
        vehicle = {"id": number, "team": team, "host": name, "python": f"{home}/python"}
        host = Host(self, name, vehicle | ({} if bare else {"wheels": "no-wheels"}), home, sshd)
        host.vehicle |= fields
        host.set_python(f'exec {sys.executable} {"-S" if bare else ""} "$@"')
        self.callback(host.kill_all)
        self.hosts.append(host)
        self.write_fleet()
        return host

    def write_fleet(self):
        fleet = {"ground": self.ground} if self.ground else {}
        vehicles = [host.vehicle for host in self.hosts]
        self.fleet.write_text(tomli_w.dumps(fleet | {"vehicle": vehicles}))

    def start(self, *arguments, **variables):
        """Run `swarmtag` on the ground machine, with the lab's fleet file."""
        command = [sys.executable, "-m", "swarmtag", *map(str, arguments)]
        if self.patient and arguments[0] in BOARD_COMMANDS and "--timeout" not in arguments:
            command += ["--timeout", "120"]
        process = subprocess.Popen(
            [*self.on_ground, *command, "--fleet", self.fleet],
            env=self.environment | variables,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.callback(lambda: process.poll() is None and (process.terminate(), process.wait()))
        return process

    def cli(self, *arguments, status=0):
        """Run it to its end. Returns what it printed as JSON, and on stderr."""
        process = self.start(*arguments, "--json")
        stdout, stderr = process.communicate()
        assert status in (None, process.returncode) and "Traceback" not in stderr, stderr
        return json.loads(stdout or "null"), stderr

    def _start(self, command, name):
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        _wait(lambda: psutil.Process(process.pid).name() == name, process)
        return process

    def _plug_in(self, sshd, name, address):
        veth = f"link add {name} master lab up type veth peer name eth0 netns {sshd.pid}"
        _run(*self.on_ground, "ip", *veth.split())
        for command in ("link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up"):
            _run(*inside(sshd), "ip", *command.split())


def inside(process):
    return ["nsenter", "--net", f"--target={process.pid}"]


def _run(*command):
    subprocess.run(command, check=True)


def _wait(condition, process):
    while not condition():
        assert process.poll() is None, f"{process.args} ended"
        time.sleep(0.005)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
