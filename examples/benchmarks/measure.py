"""Time and peak memory of one job by one program, in a process of its own."""

import multiprocessing
import pickle
import resource
import shutil
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from contenders import PYTHON

from sklirt import ItemBank

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["contenders"])


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    answer: object


def peak_megabytes():
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def in_child(program, job, folder):
    warnings.simplefilter("ignore")
    data = pickle.loads((folder / "data.pickle").read_bytes())._replace(X=np.load(folder / "X.npy"))
    run = PYTHON[program](data, job)
    if run is None:
        return None
    if Path("/proc/self/clear_refs").exists():
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak of the set-up
    before, times = peak_megabytes(), []
    # The best of several runs, so a JIT's compilation isn't counted unless one run is long.
    while len(times) < 300 and sum(times) < 8 and sum(times[1:]) < 0.6:
        started = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - started)
    megabytes = peak_megabytes() - before
    return Measurement(min(times), megabytes, answer() if callable(answer) else np.asarray(answer))


def in_python(program, job, folder, timeout):
    with PROCESSES.Pool(1) as pool:
        try:
            return pool.apply_async(in_child, (program, job, folder)).get(timeout)
        except ImportError:
            return None
        except Exception as error:
            if program == "sklirt":
                raise
            return f"{program}: {type(error).__name__} {str(error)[:60]}".strip()


def in_r(package, job, data, folder, timeout):
    if not shutil.which("Rscript"):
        return None
    if not (folder / "X.csv").exists():
        pd.DataFrame(data.X).astype("Int8").to_csv(folder / "X.csv", index=False, na_rep="NA")
        data.bank.to_frame().to_csv(folder / "items.csv", index=False)
    command = ["Rscript", Path(__file__).with_name("peers.R"), package, job, data.model, folder]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return f"R {package}: TimeoutError"
    if done.returncode:
        return None if done.returncode == 3 else f"R {package}: failed"
    table = pd.read_csv(folder / "answer.csv")
    answer = table["weight"].to_numpy() if job == "distribution" else ItemBank.from_frame(table)
    return Measurement(*map(float, done.stdout.split()[-2:]), answer)
