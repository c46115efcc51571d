"""`make bench`: what the bot costs on top of the models. Each measurement yields rows of (measure, target, result)."""

import time


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
