"""Declared memory, so that a machine with many cores starts only the actions that fit."""

visibility(["//bazel/...", "//tests/..."])

# `resource_set` takes only top-level functions, so each size has one.

def _mb_250(_os, _inputs):
    return {"cpu": 1, "memory": 250}

def _mb_500(_os, _inputs):
    return {"cpu": 1, "memory": 500}

def _mb_1000(_os, _inputs):
    return {"cpu": 1, "memory": 1000}

def _mb_1500(_os, _inputs):
    return {"cpu": 1, "memory": 1500}

def _mb_2000(_os, _inputs):
    return {"cpu": 1, "memory": 2000}

def _mb_3000(_os, _inputs):
    return {"cpu": 1, "memory": 3000}

def _mb_4000(_os, _inputs):
    return {"cpu": 1, "memory": 4000}

def _mb_6000(_os, _inputs):
    return {"cpu": 1, "memory": 6000}

def _mb_8000(_os, _inputs):
    return {"cpu": 1, "memory": 8000}

def _mb_16000(_os, _inputs):
    return {"cpu": 1, "memory": 16000}

_SIZES = [_mb_250, _mb_500, _mb_1000, _mb_1500, _mb_2000, _mb_3000, _mb_4000, _mb_6000, _mb_8000, _mb_16000]

def memory(megabytes):
    """Returns the smallest `resource_set` that holds this much memory.

    Args:
        megabytes: The action's peak memory.

    Returns:
        A function for `resource_set`.
    """
    for size in _SIZES:
        if megabytes <= size("", 0)["memory"]:
            return size
    fail("memory_mb = %d is above the largest size, %d. Split the file, or lower batch_size." % (megabytes, _SIZES[-1]("", 0)["memory"]))
