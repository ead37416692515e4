"""The walk strategy as a quick script would do it: the simulator's peer.

usage: walk.py MACHINES MINUTES JITTER_SECONDS
"""
import json
import random
import sys
import time

PERIOD = 300
machines, minutes, jitter = map(int, sys.argv[1:])


def simulate(end):
    per_second = [0] * end
    for _ in range(machines):
        at = 0
        while (at := at + PERIOD + random.randrange(-jitter, jitter)) < end:
            per_second[at] += 1
    return per_second


began = time.perf_counter()
runs = sum(simulate(minutes * 60))
print(json.dumps({"firings_per_second": runs / (time.perf_counter() - began)}))
