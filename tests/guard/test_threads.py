import gc
import weakref

from benchmarks.threads import measure
from tests.support.executors import local, refusal


def test_eight_agents_and_a_busy_host_get_no_wrong_verdict(scratch):
    result = measure(400)
    assert result.wrong == 0
    assert 0 < result.refused < result.steps
    assert result.host_processes > 0


def test_the_hook_keeps_no_executor_alive(scratch):
    executor = local(policy="strict")
    refusal(executor, "import os\nos.listdir(relay('..'))")
    inner = weakref.ref(executor.wrapped)
    del executor
    gc.collect()
    assert inner() is None
