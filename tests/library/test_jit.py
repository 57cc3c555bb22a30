import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pgmpy_npbn

PROGRAM = """
import numpy
from pgmpy_npbn.scores import score_correlations
scores = numpy.random.default_rng(0).normal(size=(30, 2))
scores[0, 0] = numpy.nan
score_correlations(scores)
"""


def test_after_the_first_search_no_other_compiles(tmp_path):
    start = "import numpy as np, pandas as pd; from pgmpy_npbn import NonparanormalHillClimb as Search\n"
    start += "data = np.random.default_rng(0).random((80, 50))\n"
    first = "Search(n_bootstraps=0).fit(data)"
    others = """if True:
        for frame in [data[:, :1], data[:, :4], pd.DataFrame(data), np.where(data > 0.9, np.nan, data)[:, :4]]:
            Search(n_bootstraps=3, n_restarts=1, tabu_length=2, return_type="pdag").fit(frame, groups=np.arange(80) // 2)
            Search(unbiased=True, max_iter=1e3).climb_resamples(frame, np.ones((80, 2), dtype=int).T)
    """
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "check": True, "capture_output": True}
    runs = [subprocess.run([sys.executable, "-c", start + program], **options) for program in (first, others)]
    assert [b"Compiling" in run.stderr for run in runs] == [True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is moved through XDG_CACHE_HOME")
@pytest.mark.parametrize(("has_cache_folder", "compiles"), [(True, [True, False]), (False, [True, True])])
def test_compiling_is_announced_and_cached_where_the_package_is_read_only(tmp_path, has_cache_folder, compiles):
    package = tmp_path / "pgmpy_npbn"
    shutil.copytree(Path(pgmpy_npbn.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__pycache__").touch()  # a file in the folder's place stops root too, which permissions would not
    if not has_cache_folder:
        (tmp_path / "cache").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", PROGRAM]
    runs = [subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True) for _ in range(2)]
    assert [b"Compiling" in run.stderr for run in runs] == compiles
