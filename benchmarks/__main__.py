"""Run the named benchmarks, or all of them, each in a subprocess so that none inherits threads or caches."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

# These measure time or use every core, so they run one at a time.
SERIAL_BENCHMARKS = ("solvers", "checks", "training", "commands", "explanations", "papers", "peers", "metaheuristics")
PARALLEL_BENCHMARKS = (
    "accuracy",
    "surrogates",
    "drift_spectrum",
    "exports",
    "calibration",
    "coverage",
    "conditional_coverage",
    "footing_tests",
    "fine_tuning",
)


def run_benchmark(name: str) -> int:
    """Run the module `benchmarks.NAME`, print its output and elapsed time, and return its exit code."""
    environment = os.environ | ({"OMP_NUM_THREADS": "1"} if name in PARALLEL_BENCHMARKS else {})
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    start = time.perf_counter()
    process = subprocess.run(command, stdout=subprocess.PIPE, env=environment, text=True)
    status = "failed after" if process.returncode else "took"
    print(f"\n# {name} {status} {time.perf_counter() - start:.0f} s\n{process.stdout}", flush=True)
    return process.returncode


if __name__ == "__main__":
    names = sys.argv[1:] or [*SERIAL_BENCHMARKS, *PARALLEL_BENCHMARKS]
    exit_codes = [run_benchmark(name) for name in names if name not in PARALLEL_BENCHMARKS]
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        exit_codes += pool.map(run_benchmark, [name for name in names if name in PARALLEL_BENCHMARKS])
    sys.exit(any(exit_codes))
