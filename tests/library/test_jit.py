import io
import os
import runpy
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core import event
from tqdm import tqdm

from pgmpy_npbn import NonparanormalHillClimb
from pgmpy_npbn.runtime import jit

SUBROUTINE = """
from pgmpy_npbn.runtime.jit import subroutine

@subroutine
def answer():
    return {}
"""
KERNEL = """
from pgmpy_npbn.runtime.jit import kernel
from shared import answer

@kernel
def ask():
    return answer()

print(ask())
"""


def run(folder, *arguments, **environment):
    command, environment = [sys.executable, "-B", *arguments], os.environ | environment
    return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True)


def ask(folder, answer, **environment):
    """What a kernel gets from a subroutine in another file, and whether it was compiled."""
    (folder / "shared.py").write_text(SUBROUTINE.format(answer))
    (folder / "program.py").write_text(KERNEL)
    done = run(folder, "program.py", NUMBA_CACHE_DIR="", **environment)
    return int(done.stdout), "Compiling" in done.stderr


def test_compiling_is_announced_and_repeated_only_when_a_subroutine_in_another_file_changes(tmp_path):
    assert [ask(tmp_path, answer) for answer in (1, 1, 2)] == [(1, True), (1, False), (2, True)]


def test_a_progress_bar_counts_the_compiled_functions(tmp_path, monkeypatch):
    terminal = io.StringIO()
    monkeypatch.setattr(jit, "progress_bar", lambda what: tqdm(desc=what, file=terminal))
    (tmp_path / "program.py").write_text(SUBROUTINE.format(1) + KERNEL.replace("from shared import answer", ""))
    runpy.run_path(str(tmp_path / "program.py"))
    assert terminal.getvalue().split("\r")[-1].startswith("Compiling: 2it")


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is moved through XDG_CACHE_HOME")
def test_a_read_only_package_compiles_each_time_until_the_user_has_a_cache_folder(tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops root too, which permissions would not
    (tmp_path / "blocked").touch()
    runs = [ask(tmp_path, 1, XDG_CACHE_HOME=str(tmp_path / name)) for name in ("cache", "cache", "blocked")]
    assert runs == [(1, True), (1, False), (1, True)]


def test_a_search_compiles_only_what_it_needs_and_each_kernel_for_one_signature(tmp_path):
    program = """if True:
        import gc, numba, numpy as np, pandas as pd
        from pgmpy_npbn import NonparanormalHillClimb as Search
        data = np.random.default_rng(0).random((80, 50))
        for frame in [data[:, :1], data[:, :4], pd.DataFrame(data), data[::-1, ::7].astype("float32")]:
            Search(n_bootstraps=3, n_restarts=1, return_type="pdag").fit(frame, groups=np.arange(80) // 2)
            Search(unbiased=True, max_iter=1e3).climb_resamples(frame, np.ones((80, 2), dtype=int).T)
        for kernel in gc.get_objects():
            if type(kernel) is numba.core.registry.CPUDispatcher and kernel.signatures and "compile" in vars(kernel):
                print(kernel.__module__, len(kernel.signatures))
    """
    used = [line.split() for line in run(tmp_path, "-c", program).stdout.splitlines()]
    assert {count for _, count in used} == {"1"}
    modules = {module.rpartition(".")[2] for module, _ in used}
    assert modules == {"orders", "starting_order", "equivalence", "products", "resampling"}


def test_the_search_gives_the_same_graph_with_numba_switched_off(tmp_path, capsys):
    program = """if True:
        import numpy as np
        from pgmpy_npbn import NonparanormalHillClimb as Search
        data = np.random.default_rng(0).normal(size=(200, 5)).cumsum(axis=1)
        options = {"n_bootstraps": 4, "n_restarts": 2, "seed": 0}
        for search in Search(**options), Search(blocks=True, **options), Search.paper(n_bootstraps=4, seed=0):
            print(search.fit(data).causal_graph_.edges(data="strength"))
    """
    exec(program, {})
    assert run(tmp_path, "-c", program, NUMBA_DISABLE_JIT="1").stdout == capsys.readouterr().out


def test_other_peoples_compilations_are_left_alone():
    NonparanormalHillClimb(n_bootstraps=2).fit(np.random.default_rng(0).random((30, 3)))
    generated = {}
    exec("def double(x): return 2 * x", generated)  # it has no module
    assert numba.njit(generated["double"])(2) == 4
    assert not event._registered["numba:compile"]


def test_overlapping_searches_give_blas_its_threads_back(tmp_path):
    program = """if True:
        from concurrent.futures import ThreadPoolExecutor
        from threadpoolctl import threadpool_info
        from pgmpy_npbn.runtime.blas import one_blas_thread
        import numpy

        def show():
            print(max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"))

        first, second, other_thread = one_blas_thread(), one_blas_thread(), ThreadPoolExecutor(1)
        show()
        other_thread.submit(first.__enter__).result()
        second.__enter__()
        show()
        other_thread.submit(first.__exit__, None, None, None).result()
        second.__exit__(None, None, None)
        show()
    """
    before, during, after = run(tmp_path, "-c", program, OPENBLAS_NUM_THREADS="2").stdout.split()
    assert (during, after) == ("1", before)
