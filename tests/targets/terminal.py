"""Holds a terminal, and says its path. It types the control key that it is told, or hangs up."""
import os

from steps import step

keyboard, terminal = os.openpty()
word = step("ready", os.ttyname(terminal))
while word not in ("hangup", ""):
    os.write(keyboard, bytes([ord(word) - ord("@")]))
    word = step("typed")
