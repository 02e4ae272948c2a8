"""What the per-event probes cost, with bpftrace counting each hit."""
import subprocess
import time

from harness import PROBED, Stepper, detach, main, print_table

CALLS = """
def nothing(): return []
while not print(flush=True) and input() == "":
    for _ in range(100000): nothing()
"""


def timed_step(target):
    began = time.perf_counter()
    target.step()
    return time.perf_counter() - began


def per_event():
    rows = [["", "microseconds for each hit"]]
    for probe in ("call", "alloc", "line", "opcode"):
        target = Stepper([PROBED, "-c", CALLS])
        usual = timed_step(target)
        script = f'usdt:*:evalsnoop:{probe} {{ @ = count(); }} i:ms:500 {{ printf("on\\n"); }}'
        reader = subprocess.Popen(["bpftrace", "-q", "-B", "none", "-p", str(target.pid), "-e",
                                   script], stdout=subprocess.PIPE, text=True)
        reader.stdout.readline()
        extra = timed_step(target) - usual
        hits = int(detach(reader).split("@:")[1])
        target.communicate("end\n")
        rows.append([probe, f"{extra / hits * 1e6:.1f}"])
    print_table("Per-event probes, counted by bpftrace", rows)


if __name__ == "__main__":
    main(per_event)
