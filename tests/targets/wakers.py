"""Told a tracer's PID, 100 children each do 10 rounds and sleep. It then stops that tracer, and
wakes them one by one, so that some flush at every stage of the tracer's last reading."""
import os
import random
import signal
import time

import work
from steps import step


def serve(orders):
    while os.read(orders, 1):
        work.rounds(10)
        os.write(replies, b"x")
        os.read(orders, 1)


answers, replies = os.pipe()
children = []
for _ in range(100):
    orders, to_child = os.pipe()
    children.append(to_child)
    if not os.fork():
        for pipe in children:
            os.close(pipe)
        serve(orders)
        os._exit(0)

tracer = step("ready")
while tracer:
    for child in children:
        os.write(child, b"x")
        os.read(answers, 1)
    os.kill(int(tracer), signal.SIGINT)
    pause = 0.0001
    for child in random.sample(children, len(children)):
        time.sleep(pause := pause * 1.05)
        os.write(child, b"x")
    tracer = step("done")
