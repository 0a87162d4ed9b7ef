"""Runs code for real, in a child process that cannot start another, and records what it tried to start."""

import asyncio
import contextlib
import gc
import importlib
import io
import logging
import multiprocessing
import os
import pty
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import types
import warnings
from concurrent.futures import ProcessPoolExecutor

from codescan.analysis.context import Dialect, LiveState

launches = []
"""Shell text, or an argv as a tuple."""

_VETOED = frozenset(
    {"os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "subprocess.Popen", "pty.spawn"}
    | {"socket.connect", "socket.sendto", "os.kill", "os.killpg", "ctypes.dlopen", "ctypes.dlsym"}
)


MAX_SECONDS = 2
"""Of processor time for one step. Cutting a program down can leave a loop without an end."""


class VetoError(BaseException):
    """Something got past the recorders."""


@contextlib.contextmanager
def sealed_workers(count=1):
    """A pool of sealed processes, each with a scratch folder as its working folder and HOME."""
    with tempfile.TemporaryDirectory() as scratch:
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(count, context, initializer=_seal, initargs=(scratch,)) as pool:
            yield pool


def _seal(scratch):
    for module in ("smolagents", "IPython"):  # Importing them may load native code, which is then vetoed.
        importlib.import_module(module)

    sys.path[:] = map(os.path.abspath, sys.path)
    os.chdir(tempfile.mkdtemp(dir=scratch))
    os.environ.clear()
    os.environ.update(PATH="", HOME=os.getcwd(), TMPDIR=os.getcwd())
    tempfile.tempdir = None
    warnings.simplefilter("ignore")
    logging.getLogger("asyncio").disabled = True
    threading.excepthook = sys.unraisablehook = lambda details: None
    signal.signal(signal.SIGVTALRM, lambda *details: sys.exit("it ran for too long"))
    # Cutting a program down can also leave a wait that nothing ends.
    threading.Event.wait.__defaults__ = (MAX_SECONDS,)
    queue.Queue.get.__defaults__ = (True, MAX_SECONDS)
    sys.addaudithook(_veto)
    gc.freeze()
    subprocess.Popen._execute_child = _execute_child
    subprocess._fork_exec = None
    asyncio.base_events.BaseEventLoop.subprocess_shell = _start_async
    asyncio.base_events.BaseEventLoop.subprocess_exec = _start_async_argv
    _replace("system", lambda command: _record(os.fspath(command)))
    _replace("spawn", lambda argv, *rest: _record(argv), pty)
    for name in ("execv", "execve", "posix_spawn", "posix_spawnp", "_execvpe"):
        _replace(name, lambda path, argv, *rest, **options: _record([path, *argv[1:]]))
    _replace("_spawnvef", lambda mode, path, argv, *rest: _record([path, *argv[1:]]))


def _veto(event, arguments):
    if event in _VETOED:
        raise VetoError(event)


def _replace(name, recorder, module=os):
    """The recorder takes the original's names, by which the local executor and the analysis know it."""
    original = getattr(module, name)
    recorder.__name__ = recorder.__qualname__ = name
    recorder.__module__ = original.__module__
    setattr(module, name, recorder)
    setattr(sys.modules[original.__module__], name, recorder)


def _record(command):
    is_text = isinstance(command, str | bytes | os.PathLike)
    words = [str.__str__(os.fsdecode(word)) for word in ([command] if is_text else command)]  # No subclasses.
    launches.append(words[0] if is_text else tuple(words))
    return 0


def _execute_child(self, args, executable, preexec_fn, close_fds, pass_fds, cwd, env, info, flags, shell, *rest):
    argv = [args] if isinstance(args, str | bytes | os.PathLike) else list(args)
    _record(argv[0] if shell else [executable or argv[0], *argv[1:]])
    self.returncode, self.pid = 0, 0
    self._close_pipe_fds(*rest[:6])


async def _start_async(loop, protocol_factory, command, **options):
    _record(command)

    async def wait():
        return 0

    transport = types.SimpleNamespace(get_pid=lambda: 0, get_returncode=lambda: 0, _wait=wait)
    return transport, protocol_factory()


async def _start_async_argv(loop, protocol_factory, *argv, **options):
    return await _start_async(loop, protocol_factory, argv)


class Interpreter:
    """One run, under CPython or under LocalPythonExecutor."""

    def __init__(self, dialect, tools):
        self.executor = None
        self.namespace = {"__name__": "__main__", **tools}
        if dialect is Dialect.LOCAL:
            from smolagents import LocalPythonExecutor

            self.executor = LocalPythonExecutor(["*"], timeout_seconds=None)
            self.executor.send_tools(tools)

    def live(self):
        return LiveState(self.executor.state, self.executor.static_tools, self.executor.custom_tools)

    def run(self, code):
        """The error that ended the step, if any."""
        assert subprocess.Popen._execute_child is _execute_child, "code is run only in a sealed worker"
        signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS, 0.01)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                if self.executor:
                    self.executor(code)
                else:
                    exec(compile(code, "<step>", "exec", dont_inherit=True), self.namespace)
        except (Exception, SystemExit) as error:
            return error
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return None
