"""What the parts of the soak share: waiting, failing, and interpreters that nobody else traces."""
import re
import select
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
PATIENCE = 120  # seconds for any one step


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def require(condition, complaint):
    if not condition:
        sys.exit(f"soak: {complaint}")


def eventually(find_fault):
    deadline = time.monotonic() + PATIENCE
    while fault := find_fault():
        require(time.monotonic() < deadline, fault)
        time.sleep(0.1)


def read_line(pipe, whose):
    require(select.select([pipe], [], [], PATIENCE)[0], f"{whose} hangs")
    return pipe.readline().decode()


def await_tracing(tracer, name):
    """Returns what it has said until then."""
    said = ""
    while "evalsnoop: tracing" not in said:
        line = read_line(tracer.stderr, name)
        require(line, f"{name} did not attach: {said}")
        said += line
    return said


def resident_kb(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def bpf_objects_of(pid):
    """The kind and the id of each that it has open. The process must be stopped or idle."""
    return {found for entry in Path(f"/proc/{pid}/fdinfo").iterdir()
            for found in re.findall(r"\b(prog|map|link)_id:\s*(\d+)", entry.read_text())}


def make_environment(evalsnoop, python, folder):
    """A virtual environment with a provider of its own: a copy of a probed build, or else of the
    agent. Whoever traces a file raises the semaphores of every process that has it mapped."""
    is_probed = b"evalsnoop_goodbye" in Path(python).read_bytes()
    output(python, "-m", "venv", "--without-pip", "--copies" if is_probed else "--symlinks", folder)
    if not is_probed:
        subprocess.run([evalsnoop, "prepare", folder / "bin/python3"], capture_output=True,
                       check=True)


class Program:
    """A process that obeys orders through targets/steps.py."""

    def __init__(self, name, command, **options):
        self.name = name
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        bufsize=0, process_group=0, **options)
        self.pid = self.process.pid

    def answer(self):
        words = read_line(self.process.stdout, self.name).split()
        require(words, f"{self.name} has died")
        return words[1:]

    def ask(self, order):
        require(self.process.poll() is None, f"{self.name} ended with {self.process.returncode}")
        self.process.stdin.write(f"{order}\n".encode())
        return self.answer()
