"""Naming the extra that an adapter needs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def from_extra(extra: str, package: str) -> Iterator[None]:
    """Goes around an adapter's imports of `package`. A dependency that the package itself misses is left to speak."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not f"{package}.".startswith(f"{error.name}.") and not f"{error.name}".startswith(f"{package}."):
            raise
        message = f"{package} is not installed. Install codescan with its `{extra}` extra: agent-codescan[{extra}]"
        raise ModuleNotFoundError(message, name=error.name) from error
