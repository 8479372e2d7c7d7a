"""Each command as a whole process: wall time and peak memory. Run nothing else meanwhile.

    python benchmarks/commands.py DATA

It starts with an empty cache, so the first commands include compilation.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = """
--help
demo --out demo
train {corel}/train.csv -o m.npz
annotate m.npz {corel}/test.csv
annotate m.npz {corel}/test/1001.jpeg
annotate m.npz {corel}/test/1001.jpeg
refine m.npz
search m.npz --tags tiger,water
search m.npz --image {corel}/test/1001.jpeg
search m.npz --image {corel}/test/1001.jpeg --tags sea
evaluate m.npz {corel}/test.csv
evaluate m.npz {corel}/test.csv --readout paper
report m.npz -o m.html
add m.npz {corel}/test.csv
validate --out checks
train {data}/mirflickr/photos.csv -o r.npz --model ssrtm
recognize r.npz {data}/mirflickr/images/im1.jpg
"""


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"XDG_CACHE_HOME": folder, "TQDM_DISABLE": "1"}
        for line in COMMANDS.strip().splitlines():
            arguments = [part.format(data=data, corel=data / "corel5k") for part in line.split()]
            start, command = time.perf_counter(), [sys.executable, "-m", "tagtopics", *arguments]
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            print(
                f"{time.perf_counter() - start:7.2f} s {usage.ru_maxrss / 1024:6.0f} MB  status {status}  {line}",
                flush=True,
            )
            if line.startswith(("evaluate", "validate")):
                print(printed, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
