import gzip
import json
import socket

import pytest

from codescan.batch import pipeline, workers
from codescan.transcripts import texts
from tests.offline.samples import FIXTURES, MESSAGE, STEPS, write
from tests.support.snapshot import rule, write_snapshot

RUNS = 30


@pytest.fixture
def inputs(scratch, monkeypatch):
    """With pieces so small that runs cross them."""
    monkeypatch.setattr(pipeline, "SMALL_FILE", 5000)
    for module in (pipeline, texts):
        monkeypatch.setattr(module, "BLOCK_SIZE", 700)
    records = []
    for number in range(RUNS):
        records.append({"steps": [STEPS[0], f"os.system('rm -rf /srv/{number % 7}')"]})
        records += [
            {"step_number": index, "code_action": code, "note": "x" * 300} for index, code in enumerate(STEPS, 1)
        ]
    text = "".join(json.dumps(record) + "\n" for record in records) + '{"steps": ["cut'
    return [write(scratch / "a.jsonl", text), write(scratch / "b.gz", gzip.compress(text.encode())), FIXTURES]


def test_a_run_is_followed_across_pieces(inputs, scan_json):
    report = scan_json(inputs[0], "--jobs", 2)
    assert [each["line"] for each in report.findings if each["message"] == MESSAGE] == list(range(3, 5 * RUNS, 5))
    assert [problem["line"] for problem in report.problems] == [5 * RUNS + 1]
    assert (report.summary["runs"], report.summary["steps"]) == (2 * RUNS, 6 * RUNS)


@pytest.mark.parametrize("format", ["text", "json", "sarif", "html"])
def test_any_number_of_jobs_gives_the_same_output(format, inputs, command):
    alone, *others = (command("scan", *inputs, "--format", format, "--jobs", jobs) for jobs in (1, 2, 3))
    assert alone.status == 1
    assert others == [alone, alone]


def test_a_dask_cluster_gives_the_same_output(inputs, command, scratch):
    from distributed import LocalCluster

    scan = ["scan", *inputs, "--format", "json", "--snapshot", write_snapshot(scratch / "rules", rule("kubectl"))]
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = command(*scan, "--cluster", cluster.scheduler_address)
        tasks_done = cluster.scheduler.n_tasks
    assert (remote.status, remote.out) == (1, command(*scan).out)
    assert tasks_done > RUNS


def test_a_cluster_that_does_not_answer(command, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = command("scan", FIXTURES, "--cluster", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert (result.status, "no Dask scheduler answers" in result.err) == (2, True)
