"""Time PyBanshee's `inference` in its own environment. A job comes as JSON on standard input."""

import contextlib
import io
import json
import sys

import numpy as np
import pandas as pd
from py_banshee.prediction import inference

from benchmarks.table import median_seconds

job = json.load(sys.stdin)
data, correlations = pd.DataFrame(job["data"]), np.array(job["rank_correlations"])


def means():
    return inference(job["given"], np.array(job["rows"]), correlations, data, Output="mean")


with contextlib.redirect_stdout(io.StringIO()):  # it prints its progress
    result = {"seconds": median_seconds(means, job["repeats"]), "means": means().tolist()}
print(json.dumps(result))
