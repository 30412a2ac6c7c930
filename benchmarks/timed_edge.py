"""Times calls for `benchmarks.latency`. It uses only the public API, so any version can run it.

Each line of its input is a list of requests, and each line of its output their milliseconds.
"""

import json
import sys
import time

from rejoinder import Edge

with Edge(release=sys.argv[1], cache_mb=1000) as edge:
    for line in sys.stdin:
        times = []
        for request in json.loads(line):
            started = time.perf_counter()
            edge.respond(**request)
            times.append(1000 * (time.perf_counter() - started))
        print(json.dumps(times), flush=True)
