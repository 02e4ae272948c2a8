"""Copies an ELF file, with rubbish in the parts that only tools read.
Usage: readelf -SW FROM | damage.py FROM TO SEED"""
import random
import re
import sys

source, target, seed = sys.argv[1:]
random.seed(seed)
data = bytearray(open(source, "rb").read())
SECTION = r"\.(?:eh_frame|debug_|symtab|strtab)\S* +\S+ +\S+ (\S+) (\S+)"
parts = re.findall(SECTION, sys.stdin.read())
assert len(parts) > 5
spans = [(int(offset, 16), int(size, 16)) for offset, size in parts]
if int(seed) % 3 == 0:
    headers = int.from_bytes(data[40:48], "little")
    spans.append((headers, len(data) - headers))
for offset, size in spans:
    for _ in range(1 + size // 40):
        data[offset + random.randrange(size)] = random.randrange(256)
open(target, "wb").write(data)
