"""Lists each test case in a JUnit report of CPython's suite, with its outcome unless it passed."""
import sys
import xml.etree.ElementTree as tree

OUTCOMES = {"failure", "error", "skipped"}

for case in tree.parse(sys.argv[1]).iter("testcase"):
    print(case.get("name"), *sorted({child.tag for child in case} & OUTCOMES))
