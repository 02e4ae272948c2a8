"""A container that restarts again and again, and the one `serve` that counts all its lives."""
import gzip
import os
import re
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

from common import (PATIENCE, TESTS, Program, await_tracing, bpf_objects_of, eventually,
                    make_environment, output, require, resident_kb)

RESTARTS_PER_RELEASE = 4
ALLOWED_GROWTH_KB = 2048
ALLOWED_NEW_FILES = 100  # it keeps some dozens of old releases open, and their probes attached
JOIN_CGROUP = 'echo $$ >"$0/cgroup.procs" && exec "$@"'


def make_cgroup():
    own = re.search(r"^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
    mount = output("findmnt", "-n", "-t", "cgroup2", "-o", "TARGET").split()[0]
    cgroup = Path(mount, own, f"evalsnoop-soak-{os.getpid()}")
    cgroup.mkdir()
    return cgroup


class Fleet:
    def __init__(self, evalsnoop, python, folder, dice):
        self.evalsnoop, self.folder, self.dice = evalsnoop, folder, dice
        self.image = folder / "image0"
        make_environment(evalsnoop, python, self.image)
        self.cgroup = make_cgroup()
        self.scope = ["--cgroup", str(self.cgroup)]
        self.container = self.server = None
        self.restarts = self.releases = self.rounds = 0
        self.sizes, self.files, self.objects = [], [], set()

    def start(self):
        # Left to adapt this threshold, malloc() keeps or returns 4 MB by chance.
        self.server = subprocess.Popen(
            [self.evalsnoop, "serve", "--listen", "127.0.0.1:0", "--duty", "off", "-f", "unit",
             *self.scope], stderr=subprocess.PIPE, bufsize=0,
            env={**os.environ, "MALLOC_MMAP_THRESHOLD_": "131072"})
        self.url = re.search(r"listening on (\S+)/", await_tracing(self.server, "serve"))[1]
        self.start_container()

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + path, timeout=PATIENCE) as answer:
            return answer.read()

    def start_container(self):
        self.container = Program(
            "the container",
            ["sh", "-c", JOIN_CGROUP, self.cgroup, TESTS / "targets/container.sh", self.image,
             "box/root/bin/python3", "-B", TESTS / "targets/work.py"],
            cwd=self.folder, env={**os.environ, "OTEL_SERVICE_NAME": "shop"})
        self.container.answer()
        self.get("/metrics")  # a server takes in new processes before it answers

    def stop_container(self):
        if self.dice.random() < 0.5:
            self.container.process.kill()
        self.container.process.communicate(timeout=PATIENCE)
        self.restarts += 1

    def work(self, rounds):
        """Two lives of the container share the rounds."""
        self.container.ask(rounds // 2)
        self.stop_container()
        self.start_container()
        self.container.ask(rounds - rounds // 2)
        self.rounds += rounds

    def release_if_due(self):
        """A new release has new files, and those of the old one are deleted."""
        if self.restarts < (self.releases + 1) * RESTARTS_PER_RELEASE:
            return
        self.stop_container()
        self.releases += 1
        old, self.image = self.image, self.folder / f"image{self.releases}"
        shutil.copytree(old, self.image, symlinks=True)
        shutil.rmtree(old)
        self.start_container()

    def find_miscount(self):
        metrics = self.get("/metrics").decode()
        for series in ('function_calls_total.*"unit"', 'opcodes_total.*"MATCH_MAPPING"',
                       'allocated_objects_total.*"Widget"'):
            values = re.findall(rf'^evalsnoop_{series}.*"shop".* (\d+)$', metrics, re.M)
            found = sum(map(int, values))
            if found != self.rounds:
                return f"serve has {found} of {self.rounds} in {series}"
        return None

    def check(self):
        """Returns a line of figures."""
        eventually(self.find_miscount)
        require(b'"shop"' in self.get("/"), "serve's page has lost the service")
        for profile in ("allocs", "allocs?seconds=1"):
            gzip.decompress(self.get(f"/debug/pprof/{profile}"))
        self.server.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.server.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        held = bpf_objects_of(self.server.pid)
        self.files.append(len(os.listdir(f"/proc/{self.server.pid}/fd")))
        self.sizes.append(resident_kb(self.server.pid))
        self.server.send_signal(signal.SIGCONT)
        self.objects |= held
        return f"serve {self.sizes[-1]:,} kB, {self.files[-1]} files, {len(held)} BPF objects"

    def conclude(self):
        self.server.send_signal(signal.SIGINT)
        said = self.server.communicate(timeout=PATIENCE)[1].decode()
        require(self.server.returncode == 0, f"serve ended with {self.server.returncode}: {said}")
        growth, opened = self.sizes[-1] - self.sizes[0], self.files[-1] - self.files[0]
        require(growth < ALLOWED_GROWTH_KB, f"serve grew by {growth} kB")
        require(opened < ALLOWED_NEW_FILES, f"serve holds {opened} more files")
        return f"serve counted {self.restarts} restarts exactly, and grew by {growth} kB"

    def close(self):
        for process in filter(None, [self.server, self.container and self.container.process]):
            process.kill()
            process.wait()
        self.cgroup.rmdir()
