"""Everything that a user waits for, beside peers that are timed in the same run. Linux only.

A peer is a command that prints {"precision": ..., "seconds_per_sample": {"stamp": ...,
"mask_step": ..., "texture_step": ...}} for the paper's networks, or a .json file that holds that.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measuring import show

# Each runs in a process of its own, and is given a folder to work in.
GROUPS = ("commands", "warm", "studio", "training", "paper")


def read_peer(peer: str) -> dict[str, Any]:
    is_file = peer.endswith(".json")
    return json.loads(
        Path(peer).read_bytes() if is_file else subprocess.check_output(shlex.split(peer))
    )


def ratios(figures: dict[str, Any], peers: dict[str, dict[str, float]]) -> dict[str, float]:
    found = {
        f"same networks, {work}, {precision}": round(peers[precision][work] / seconds, 2)
        for precision, ours in figures.get("paper", {}).items()
        for work, seconds in ours.items()
        if work in peers.get(precision, {})
    }
    stamps = [1000 * peer["stamp"] for peer in peers.values() if "stamp" in peer]
    for work in ("stamp, 200 px", "stamp, 450 px") if stamps and "warm" in figures else ():
        found[f"default networks, {work}"] = round(min(stamps) / figures["warm"][work]["api_ms"])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="append", default=[], help="once for each precision")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    options, figures = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TF_STAMPS_CACHE": f"{folder}/cache"}
        for group in options.only:
            command = [sys.executable, "-m", f"benchmarks.{group}", folder]
            figures[group] = json.loads(subprocess.check_output(command, env=environment))
            print(group, json.dumps(figures[group]), file=sys.stderr)
    peers = {peer["precision"]: peer["seconds_per_sample"] for peer in map(read_peer, options.peer)}
    show(figures | {"peers": peers, "times_faster": ratios(figures, peers)})


if __name__ == "__main__":
    main()
