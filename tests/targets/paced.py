"""Does a round of work.py each millisecond by the clock, for as many seconds as it is told."""
import time

import work
from steps import step

seconds = float(step("ready"))
began = time.monotonic()
for done in range(int(seconds * 1000)):
    time.sleep(max(0, began + done / 1000 - time.monotonic()))
    work.rounds(1)
