import pytest

from tests.differential.recorders import sealed_workers


@pytest.fixture(scope="session")
def sealed():
    """Calls a function in a process that cannot start another."""
    with sealed_workers() as workers:
        yield lambda function, *arguments: workers.submit(function, *arguments).result(timeout=120)
