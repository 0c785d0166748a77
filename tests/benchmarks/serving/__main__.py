"""How the server performs, beside the library and beside NanoTrack. It needs the labelled footage, and Linux.

python -m tests.benchmarks.serving [PART ...]
"""

import argparse
import time

import cv2

from followspot import warm_up
from tests.benchmarks.serving import capacity, endurance, latency, scaling

PARTS = {
    "stream": latency.one_stream,
    "sizes": latency.every_size,
    "cpu": latency.cpu_a_frame,
    "start": latency.start_up,
    "threads": scaling.threads,
    "targets": scaling.targets,
    "boxes": scaling.boxes,
    "snapshots": scaling.snapshots,
    "overload": capacity.overload,
    "fairness": capacity.fairness,
    "sessions": capacity.many_sessions,
    "capacity": capacity.streams_a_core,
    "memory": endurance.memory,
    "soak": endurance.soak,
    "replicas": endurance.replicas,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
names = parser.parse_args().parts or list(PARTS)
if unknown := set(names) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
cv2.setNumThreads(1)
warm_up()
for name in names:
    print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
    began = time.monotonic()
    PARTS[name]()
    print(f"  ({time.monotonic() - began:.0f} s)", flush=True)
