"""`make bench`: every speed benchmark, each in its own process. Arguments select benchmarks by name."""

import subprocess
import sys

BENCHMARK_NAMES = ["features", "commands", "models", "growth", "labelling", "scale", "editor", "panel", "gpu"]

if __name__ == "__main__":
    failed_names = []
    for name in sys.argv[1:] or BENCHMARK_NAMES:
        print(f"## {name}\n", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]):
            failed_names.append(name)
    sys.exit(f"Failed: {', '.join(failed_names)}" if failed_names else 0)
