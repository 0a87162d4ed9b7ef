"""Where tasks run."""

import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from msgspec import Struct

from codescan.batch.work import Piece, Scanned, Settings, scan_pickled, scan_pieces

CONNECT_SECONDS = 10

Pending = Callable[[], list[Scanned]]
"""Waits for a task, and gives its results."""


class WorkersError(Exception):
    """The workers could not be reached, or one was lost."""


class Workers(Struct, frozen=True):
    submit: Callable[[list[Piece]], Pending]
    backlog: int
    """Tasks to keep under way, so that no worker waits."""


def in_this_process(settings: Settings) -> Workers:
    return Workers(lambda pieces: partial(scan_pieces, settings, pieces), 0)


@contextmanager
def processes(settings: Settings, count: int) -> Iterator[Workers]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    pickled = pickle.dumps(settings)
    pool = ProcessPoolExecutor(count, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        pool.submit(int)  # Forks them all now, before a Parquet reader can start threads.
        yield Workers(lambda pieces: pool.submit(scan_pickled, pickled, pieces).result, 3 * count)
    except BrokenProcessPool as error:
        raise WorkersError("a worker process was killed, so the scan is incomplete") from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster(settings: Settings, address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise WorkersError("--cluster needs the `dask` extra, or `pip install distributed`") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkersError(f"no Dask scheduler answers at {address}: {error}") from error
    pickled = pickle.dumps(settings)
    with client:
        try:
            threads = sum(client.nthreads().values())
            if not threads:
                raise WorkersError(f"the Dask cluster at {address} has no workers")
            # Dask looks into lists and dicts for tasks of its own, and leaves a partial alone.
            yield Workers(
                lambda pieces: client.submit(partial(scan_pickled, pickled, pieces), pure=False).result, 3 * threads
            )
        except (KilledWorker, ImportError) as error:
            raise WorkersError(f"a Dask worker failed. Each needs this version of codescan: {error}") from error
