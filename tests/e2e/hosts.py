"""Separate hosts on one machine, made of namespaces, and a stand-in for ssh between them.

Each host has its own name, network, processes, monotonic clock, boot id, home and temporary
folders. All of it lives in memory and hangs on a pipe from the test, so it goes when the test
does, however that ends. Needs root, and Debian's iproute2.

This file is also the program that runs on the hosts, as `hosts.py boot ...` and `hosts.py ssh ...`.
"""

import contextlib
import os
import shlex
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import unittest
import uuid
from pathlib import Path
from typing import NamedTuple

from harness import ASSAY, ONE_MACHINE, TESTS

LOGIN = "login"
MANY_HOSTS = {
    **ONE_MACHINE,
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_pml": "ob1",
    # Each host believes that it has the machine's cores to itself, and would pick the same one.
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "UCX_TLS": "self,sm,tcp",
}
HOME = "/run/home"
SSH = "/run/ssh"
LIBRARIES = "/run/lib"
TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
NAMESPACES = ("--net", "--uts", "--ipc", "--mount", "--pid", "--time")
THIS_PROGRAM = (sys.executable, "-B", str(Path(__file__).resolve()))
CLOCK_STEP_S = 100_000
SSH_PORT = 22
SSH_FAILED = 255
FRAME = struct.Struct("!BI")  # The channel, then the length of its data or the exit status.
EXIT_CHANNEL = 0


class Process(NamedTuple):
    pid: int  # As the test sees it, so os.kill works. The host knows it by another number.
    name: str
    command: str


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            raise unittest.SkipTest(f"{program} is not installed")


def require_namespaces():
    require("unshare", "nsenter", "ip", "cc")
    trial = "mount -t tmpfs none /run && ip link add type bridge && ip link add type veth"
    command = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "sh", "-c", trial]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise unittest.SkipTest(f"this user cannot make separate hosts: {done.stderr.strip()}")


class Hosts:
    """A host named login and the nodes node1, node2, ..., which all see `folder`."""

    def __init__(self, folder, nodes=2):
        self.folder = Path(folder).resolve()
        self.nodes = [f"node{number + 1}" for number in range(nodes)]
        self.environment = {**os.environ, **MANY_HOSTS, "HOME": HOME}
        self.environment.pop("TMPDIR", None)
        searched = [LIBRARIES, os.environ.get("LD_LIBRARY_PATH")]
        self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, searched))
        self._shared = sorted({self.folder, TESTS.parent, Path(ASSAY).parent.parent})
        self._keepers = {}
        self._first_pids = {}
        self._started = []

    def __enter__(self):
        require_namespaces()
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            for host in (LOGIN, *self.nodes):
                self._boot(host)
            self._connect()
            self._let_mpich_end()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        for host in list(self._keepers):
            self.kill(host)
        for process in self._started:
            with process:
                process.kill()

    def start(self, host, *command, env=None, cwd=None, **options):
        """Starts a command on a host, in the shared folder, and returns its Popen.

        That is a go-between with the command's streams and status: signal a pid of processes().
        """
        enter = ["nsenter", f"--target={self._first_pids[host]}", *NAMESPACES]
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        words = [*enter, "env", "-C", cwd or self.folder, *variables, *command]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        process = subprocess.Popen(
            [str(word) for word in words],
            env=self.environment,
            text=True,
            errors="replace",
            start_new_session=True,
            **{**streams, **options},
        )
        self._started.append(process)
        return process

    def run(self, host, *command, status=0, timeout=120, **options):
        """Runs a command on a host to its end. A status of None accepts any."""
        process = self.start(host, *command, **options)
        out, err = process.communicate(timeout=timeout)
        assert status in (None, process.returncode), (
            f"{command} on {host} ended with {process.returncode}\n{out}\n{err}"
        )
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def mpirun(self, mpi, ranks_per_node=1, nodes=None):
        """The launcher's words, to run on any host. Ranks fill one node after another."""
        nodes = nodes or self.nodes
        slots = ",".join(f"{node}:{ranks_per_node}" for node in nodes)
        remote = {
            "openmpi": ["--mca", "plm_rsh_agent", SSH, "--host", slots],
            "mpich": ["-launcher", "ssh", "-launcher-exec", SSH, "-hosts", slots],
        }
        return [f"mpirun.{mpi}", *remote[mpi], "-n", str(ranks_per_node * len(nodes))]

    def is_up(self, host):
        return host in self._first_pids

    def path(self, host, path):
        """Where the test finds a file of a host."""
        return Path(f"/proc/{self._first_pids[host]}/root{path}")

    def processes(self, host):
        """The living processes of a host, but for the two that make it one."""
        if host not in self._first_pids:
            return []
        first = self._first_pids[host]
        namespace = os.readlink(f"/proc/{first}/ns/pid")
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/pid") != namespace:
                    continue
                words = (entry / "cmdline").read_text(errors="replace").split("\0")
                name = (entry / "comm").read_text(errors="replace").strip()
                if any(words) and f"{THIS_PROGRAM[-1]} boot" not in " ".join(words):
                    found.append(Process(int(entry.name), name, " ".join(words).strip()))
        return found

    def kill(self, host):
        """Loses a host: its processes die at once, and its own folders go with them."""
        self._first_pids.pop(host, None)
        self._keepers.pop(host).communicate()

    def wipe(self, host):
        """Empties a host's temporary folders, as a site does after a job."""
        for folder in TEMPORARY:
            self._empty(host, Path(folder))

    def _empty(self, host, folder):
        for entry in self.path(host, folder).iterdir():
            inside = folder / entry.name
            if inside in self._shared:
                continue
            if any(inside in shared.parents for shared in self._shared):
                self._empty(host, inside)
            elif entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()

    def _boot(self, host):
        number = len(self._keepers)
        clocks = [f"--{clock}={number * CLOCK_STEP_S}" for clock in ("monotonic", "boottime")]
        # The shell stays as process 1, which reaps orphans and takes the rest with it.
        first = ["sh", "-c", '"$@"; exit', "init", *THIS_PROGRAM, "boot", host, *self._shared]
        keeper = self._keepers[host] = subprocess.Popen(
            ["unshare", *NAMESPACES, *clocks, "--fork", "--mount-proc", *first],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert keeper.stdout.readline(), f"{host} did not start"
        children = Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children")
        self._first_pids[host] = int(children.read_text())

    def _connect(self):
        """Joins the nodes to a bridge on the login host, which so outlives any of them."""
        addresses = {host: f"192.0.2.{n + 1}" for n, host in enumerate(self._first_pids)}
        names = "".join(f"{address} {host}\n" for host, address in addresses.items())
        self._ip(LOGIN, "link add name eth0 type bridge")
        for node in self.nodes:
            # Made from outside, since the login host cannot name another host's process.
            pair = f"name {node} netns {self._first_pids[LOGIN]} type veth"
            pair += f" peer name eth0 netns {self._first_pids[node]}"
            subprocess.run(["unshare", "--net", "ip", "link", "add", *pair.split()], check=True)
            self._ip(LOGIN, f"link set dev {node} master eth0 up")
        for host, address in addresses.items():
            self.path(host, "/run/hosts").write_text(f"127.0.0.1 localhost\n{names}")
            self._ip(host, "link set dev eth0 addrgenmode none")
            self._ip(host, f"address add {address}/24 dev eth0")
            self._ip(host, "link set dev eth0 up")

    def _let_mpich_end(self):
        """Puts a library before UCX that skips its farewell, in which MPICH 4.0 often hangs.

        Over TCP, a rank in MPI_Finalize waits for an answer from one that has stopped listening
        (pmodels/mpich#6596).
        """
        ucp = self.run(LOGIN, "cc", "-print-file-name=libucp.so.0").stdout.strip()
        if not os.path.isabs(ucp):
            return
        source = "void *ucp_disconnect_nb(void *endpoint) { return 0; }"
        self.path(LOGIN, "/run/ucp.c").write_text(source)
        # The first library only lends its name, so that the second needs the real one by its path.
        for flags in (
            [f"-Wl,-soname,{os.path.realpath(ucp)}", "-o", "real.so"],
            ["-Wl,--no-as-needed", "real.so", "-o", "ucp.so"],
        ):
            self.run(LOGIN, "cc", "-shared", "-fPIC", "ucp.c", *flags, cwd="/run")
        for host in self._first_pids:
            folder = self.path(host, LIBRARIES)
            folder.mkdir()
            shutil.copy(self.path(LOGIN, "/run/ucp.so"), folder / "libucp.so.0")

    def _ip(self, host, words):
        self.run(host, "ip", *words.split())


def mount(*words, **options):
    subprocess.run(["mount", "--no-mtab", "--no-canonicalize", *words], check=True, **options)


def make_own_folders(shared):
    """Covers the folders that a host keeps to itself, and brings back the shared ones in them."""
    own = (*TEMPORARY, "/run")
    hidden = [path for path in shared if any(Path(top) in Path(path).parents for top in own)]
    handles = {path: os.open(path, os.O_PATH) for path in hidden}
    for folder in own:
        mount("-t", "tmpfs", "tmpfs", folder)
    for path, handle in handles.items():
        os.makedirs(path, exist_ok=True)
        mount("--bind", f"/proc/self/fd/{handle}", path, pass_fds=[handle])
    os.mkdir(HOME)


def show_own_network_devices():
    """UCX looks for them in /sys, which shows the network of whoever mounted it."""
    cgroups = os.open("/sys/fs/cgroup", os.O_PATH)
    mount("-t", "sysfs", "sysfs", "/sys")
    mount("--rbind", f"/proc/self/fd/{cgroups}", "/sys/fs/cgroup", pass_fds=[cgroups])


def cover(path, text):
    own = Path("/run", Path(path).name)
    own.write_text(text)
    mount("--bind", own, path)


def boot(host, *shared):
    socket.sethostname(host)
    make_own_folders(shared)
    show_own_network_devices()
    cover("/etc/hosts", "")
    cover("/proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")
    Path(SSH).write_text(f'#!/bin/sh\nexec {shlex.join(THIS_PROGRAM)} ssh "$@"\n')
    Path(SSH).chmod(0o755)
    subprocess.run(["ip", "link", "set", "dev", "lo", "up"], check=True)
    in_background(socketserver.ThreadingTCPServer(("", SSH_PORT), Session).serve_forever)
    print("ready", flush=True)
    sys.stdin.read()
    os._exit(0)


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


class Session(socketserver.StreamRequestHandler):
    """As with sshd, it lasts while anything holds the command's output, and sends no signal."""

    rbufsize = 0  # What follows the command is its input.

    def handle(self):
        command = b"".join(iter(lambda: self.rfile.read(1).strip(b"\0"), b""))
        self.sending = threading.Lock()
        with subprocess.Popen(
            ["sh", "-c", command],
            cwd=HOME,
            env={"HOME": HOME, "PATH": "/usr/local/bin:/usr/bin:/bin"},
            stdin=self.connection,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            errors = in_background(self.relay, process.stderr, 2)
            self.relay(process.stdout, 1)
            errors.join()
        status = process.returncode if process.returncode >= 0 else SSH_FAILED
        with contextlib.suppress(OSError):
            self.wfile.write(FRAME.pack(EXIT_CHANNEL, status))
            self.rfile.read()  # Closing on unread input would reset the connection.

    def relay(self, pipe, channel):
        with pipe, contextlib.suppress(OSError):
            while data := pipe.read1():
                with self.sending:
                    self.wfile.write(FRAME.pack(channel, len(data)) + data)


def send_input(connection):
    with contextlib.suppress(OSError):
        while data := os.read(0, 65536):
            connection.sendall(data)
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_WR)


def ssh(*words):
    while words[0].startswith("-"):
        words = words[1:]
    host, *command = words
    with contextlib.suppress(OSError), socket.create_connection((host, SSH_PORT)) as connection:
        connection.sendall(os.fsencode(" ".join(command)) + b"\0")
        in_background(send_input, connection)
        replies = connection.makefile("rb")
        while len(header := replies.read(FRAME.size)) == FRAME.size:
            channel, value = FRAME.unpack(header)
            if channel == EXIT_CHANNEL:
                return value
            stream = sys.stdout.buffer if channel == 1 else sys.stderr.buffer
            stream.write(replies.read(value))
            stream.flush()
    print(f"ssh: no connection to {host}", file=sys.stderr)
    return SSH_FAILED


if __name__ == "__main__":
    sys.exit({"boot": boot, "ssh": ssh}[sys.argv[1]](*sys.argv[2:]))
