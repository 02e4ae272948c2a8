"""bench_probes.py on twins that were built with PGO and LTO, without the peers."""
import os
import sys

from harness import BUILD, HERE

if __name__ == "__main__":
    print("\nWith --enable-optimizations --with-lto:", flush=True)
    parts = sys.argv[1:] or ["slow_downs", "idle_instructions"]
    os.execve(sys.executable, [sys.executable, HERE / "bench_probes.py", *parts],
              {**os.environ, "BUILD": str(BUILD / "optimised"), "CPYTHON": "3.13", "PEERS": "no"})
