import json
import os
import socket
import subprocess
import sys

import pytest
from accelerate.commands.config.config_args import load_config_from_file

from tests.support import ROOT, outcome, read_lines


@pytest.mark.parametrize("path", sorted((ROOT / "recipes/accelerate").glob("*.yaml")), ids=lambda path: path.stem)
def test_accelerate_reads_the_shipped_configs(path):
    assert (load_config_from_file(str(path)).num_processes == 1) == (path.stem == "one-gpu")


def test_two_processes_share_the_work_and_agree(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--config_file=recipes/accelerate/two-cpus.yaml"]
    launch += [f"--main_process_port={port}", "-m", "tests.training.two_processes", str(tmp_path)]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""} | (
        {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    )
    done = subprocess.run(
        [sys.executable, *launch], cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-5000:]

    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert first == second  # the picks and weights after every round, and all scores
    assert first["in a group"] == [True, False]  # before and after the exit handlers
    assert first["map of 1"]["number"] == [0]
    assert first["map of 11"] == {"number": list(range(11)), "rank": [0] * 4 + [1] * 7}
    assert first["odd"]["rounds"][0]["steps"]["reader"] == 1  # 32 rows, 16 on each
    for name in ("odd", "one"):
        counts, rows = first[name]["rounds"][1]["candidates"], read_lines(tmp_path / name / "rounds/1/candidates.jsonl")
        assert counts["generated"] == counts["passages"] * 3 * 2
        assert (
            len({row["id"] for row in rows}) == len(rows) == counts["generated"] - counts["repeated"] - counts["blank"]
        )
    assert outcome(tmp_path / "resumed") == outcome(tmp_path / "odd")
