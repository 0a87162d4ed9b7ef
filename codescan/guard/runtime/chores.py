"""File access that a library does for its own sake, which no step asked for."""

import os
import site
import sysconfig
from functools import cache
from itertools import takewhile
from types import FrameType

from codescan.effects import Effect, FileAccess
from codescan.guard.runtime.events import place, stack, text
from codescan.guard.runtime.hook import is_interpreter

# These pick their own paths, and hand back nothing of a file but what the library needs.
_CHORES = frozenset(
    {
        ("botocore.credentials", "load_credentials"),
        ("botocore.session", "full_config"),
        ("google.auth._default", "default"),
        ("huggingface_hub.utils._auth", "get_token"),
        ("matplotlib", "_get_config_or_cache_dir"),
        ("matplotlib.font_manager", "_load_fontmanager"),
        ("requests.utils", "get_netrc_auth"),
        ("tempfile", "_cleanup"),  # The collector runs it on whichever thread it likes.
        ("tempfile", "_get_default_tempdir"),
    }
)
_SYSTEM_DATA = (
    "/dev/urandom",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/ssl/certs",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/usr/lib/os-release",
    "/usr/local/share/fonts",
    "/usr/share/fonts",
    "/usr/share/zoneinfo",
)


def is_chore(event: str, path: object, frame: FrameType) -> bool:
    module, function = place(frame)
    if module == "shutil" and "rmtree" in function and event != "shutil.rmtree":
        return True  # The tree was judged as a whole.
    if (module, function) == ("tokenize", "open") and text(path).endswith(".py"):
        return True  # Source lines for a traceback or a warning.
    callers = takewhile(lambda caller: not is_interpreter(caller[0]), map(place, stack(frame)))
    return not _CHORES.isdisjoint(callers)


def reads_installed_data(effect: Effect) -> bool:
    """Fonts, time zones, certificates and whatever else came with Python, a package or the system."""
    return (
        isinstance(effect, FileAccess)
        and effect.action in ("read", "list")
        and (os.path.normpath(effect.path) + os.sep).startswith(_installed())
    )


@cache
def _installed() -> tuple[str, ...]:
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), *_SYSTEM_DATA)
    return tuple({form + os.sep for folder in folders for form in (folder, os.path.realpath(folder))})
