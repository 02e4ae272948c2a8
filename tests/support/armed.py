"""Prints how many evalsnoop semaphores are up in a process, and whether its hooks are on.

It goes by binutils and /proc alone, so that it is a witness independent of the loader.
"""
import re
import subprocess
import sys


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


pid = sys.argv[1]
with open(f"/proc/{pid}/maps") as maps:
    mappings = [line.split() for line in maps]
provider = next((fields for fields in mappings if "agent" in fields[-1].rpartition("/")[2]),
                mappings[0])
start, end = (int(address, 16) for address in provider[0].split("-"))
binary = f"/proc/{pid}/map_files/{start:x}-{end:x}"
bias = start if "DYN" in output("readelf", "-h", binary) else 0
semaphores = re.findall(r"Semaphore: (0x\w+)", output("readelf", "-n", binary))
hooks = re.search(r"^(\w+) \w (evalsnoop_\w+python_armed|routes_features)$", output("nm", binary),
                  re.M)[1]

with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
    def is_set(address, size):
        memory.seek(bias + int(address, 16))
        return any(memory.read(size))

    print(f"semaphores={sum(is_set(address, 2) for address in semaphores)}",
          f"hooks={'on' if is_set(hooks, 8) else 'off'}")
