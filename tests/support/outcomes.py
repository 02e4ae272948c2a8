"""Lists each test case in a JUnit report of CPython's suite, with its outcome unless it passed."""
import re
import sys
import xml.etree.ElementTree as tree

OUTCOMES = {"failure", "error", "skipped"}

for case in tree.parse(sys.argv[1]).iter("testcase"):
    name = re.sub(r" at 0x\w+", "", case.get("name"))
    print(name, *sorted({child.tag for child in case} & OUTCOMES))
