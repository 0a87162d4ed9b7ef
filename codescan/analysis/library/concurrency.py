"""Threads, pools, timers and tasks. What they run is followed, as code that may run at any time."""

from collections.abc import Callable, Sequence
from functools import partial

from codescan.analysis import attributes, calls, containers, escape, expressions, functions, iteration
from codescan.analysis.lattice import join
from codescan.analysis.library.ordering import mapped
from codescan.analysis.library.registry import ALIASES, MODELS, model, returns
from codescan.analysis.machine import Machine, Thunk
from codescan.analysis.values import ABSENT, MAYBE, UNKNOWN, Bound, Class, Handle, Instance, Ref, Value, element
from codescan.effects import Cause

_THREAD = "threading.Thread"
_POOL = "pool"


def _elsewhere(m: Machine, what: Value, body: Thunk) -> Value:
    """The result of `body`, which runs `what` on another thread. Its failure is not the caller's."""
    results: list[Value] = []
    escape.concurrently(m, what, lambda: results.append(body()))
    return m.handle("future", _result=join(m, results)) if results else m.handle("future")


def _submitted(m: Machine, function: Value, args: Value, keywords: Value) -> Value:
    def call() -> Value:
        shapes = iteration.items_of(m, args), () if keywords is None else containers.pairs_of(m, keywords)
        return m.combine(shapes, lambda items, pairs: calls.call(m, function, items, functions.as_keywords(m, pairs)))

    return _elsewhere(m, (function, args, keywords), call)


@model("future", "result get __await__")
def _result(m: Machine, future: Handle, /, timeout: Value = None) -> Value:
    m.may_raise()
    return m.each(future.slots.get("_result", ABSENT), lambda result: m.fail() if result is ABSENT else result)


@model("future", "add_done_callback")
def _when_done(m: Machine, future: Handle, /, fn: Value) -> None:
    _submitted(m, fn, (future,), None)


returns("future", "done cancel ready", MAYBE)
returns("future", "wait exception", UNKNOWN)


@model(_THREAD, "__init__", splits=False)
def _initialise(
    m: Machine,
    thread: Value,
    /,
    group: Value = None,
    target: Value = None,
    name: Value = None,
    args: Value = (),
    kwargs: Value = None,
    *,
    daemon: Value = None,
) -> None:
    for slot, value in {"_target": target, "_args": args, "_kwargs": kwargs}.items():
        attributes.assign(m, thread, slot, value)


@model("threading", "Thread", splits=False)
def _thread(m: Machine, /, *args: Value, **keywords: Value) -> Value:
    thread = m.adopt(
        Instance("instance", dict.fromkeys(("name", "ident", "pid", "exitcode"), UNKNOWN), m.node, _THREAD_CLASS)
    )
    calls.apply(m, MODELS[f"{_THREAD}.__init__"], (thread, *args), keywords)
    return thread


@model("threading", "Timer", splits=False)
def _timer(m: Machine, /, interval: Value, function: Value, args: Value = None, kwargs: Value = None) -> Value:
    return _thread(m, target=function, args=() if args is None else args, kwargs=kwargs)


@model(_THREAD, "run")
def _run(m: Machine, thread: Value, /) -> None:
    if type(thread) is not Instance:
        escape.escape(m, thread)
    elif (target := thread.slots.get("_target")) is not None:
        _submitted(m, target, thread.slots.get("_args", ()), thread.slots.get("_kwargs"))


@model(_THREAD, "start")
def _start(m: Machine, thread: Value, /) -> None:
    _submitted(m, attributes.get(m, thread, "run"), (), None)


returns(_THREAD, "join cancel terminate kill close setDaemon", None)
returns(_THREAD, "is_alive", MAYBE)
_THREAD_CLASS = Class("class", {"<ancestors>": (Ref(_THREAD),)})
ALIASES.update({"multiprocessing.Process": _THREAD, "multiprocessing.dummy.Process": _THREAD})
model("_thread", "start_new_thread")(
    lambda m, function, args, keywords=None, /: _submitted(m, function, args, keywords)
)
model("threading", "Lock RLock Semaphore Event")(lambda m, /, *args: m.handle("lock"))


@model("concurrent.futures", "ThreadPoolExecutor ProcessPoolExecutor", splits=False)
@model("multiprocessing", "Pool", splits=False)
@model("multiprocessing.dummy", "Pool", splits=False)
@model("multiprocessing.pool", "Pool ThreadPool", splits=False)
def _pool(m: Machine, /, *args: Value, initializer: Value = None, initargs: Value = (), **settings: Value) -> Value:
    calls.call_unknown(m, args, settings)
    if initializer is not None:
        _submitted(m, initializer, initargs, None)
    return m.handle(_POOL)


ALIASES.update({f"concurrent.futures.{home}": "concurrent.futures" for home in ("thread", "process", "_base")})


@model(_POOL, "submit", splits=False)
def _submit(m: Machine, pool: Value, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return _submitted(m, Bound(function, args, tuple(keywords.items())), (), None)


@model(_POOL, "apply_async", splits=False)
def _apply_later(
    m: Machine, pool: Handle, /, func: Value, args: Value = (), kwds: Value = None, **more: Value
) -> Value:
    future = _submitted(m, func, args, kwds)
    calls.call_unknown(m, (future,) if more else (), more)
    return future


@model("sched", "scheduler")
def _scheduler(m: Machine, /, *clocks: Value) -> Value:
    escape.escape(m, clocks)
    return m.handle("scheduler")


model("scheduler", "enter enterabs")(
    lambda m, scheduler, /, delay, priority, action, argument=(), kwargs=None: _submitted(m, action, argument, kwargs)
)
returns("scheduler", "run cancel", None)
model("contextlib", "ExitStack")(lambda m, /: m.handle("exit stack"))
model("exit stack", "callback", splits=False)(_submit)
returns("exit stack", "close", None)
returns("exit stack", "__exit__", MAYBE)
model(_POOL, "apply")(lambda m, pool, /, func, args=(), kwds=None: _result(m, _submitted(m, func, args, kwds)))


def _mapping(rows_of: Callable[[Machine, Sequence[Value]], Value], is_async: bool) -> Callable[..., Value]:
    def run(m: Machine, pool: Handle, function: Value, /, *iterables: Value, **settings: Value) -> Value:
        calls.call_unknown(m, (), settings)
        futures = mapped(m, rows_of(m, iterables), lambda row: _submitted(m, function, row, None))
        results = m.box("list", mapped(m, futures, lambda future: m.each(future, partial(_result_or_unknown, m))))
        results.slots[containers.TYPE] = "iterator"
        return m.handle("future", _result=results) if is_async else results

    return run


def _result_or_unknown(m: Machine, future: Handle) -> Value:
    return m.branch((partial(_result, m, future),) if "_result" in future.slots else (m.unknown,))


def _zipped(m: Machine, iterables: Sequence[Value]) -> Value:
    # multiprocessing takes a chunk size where concurrent.futures takes a second iterable.
    return calls.call(m, Ref("builtins.zip"), [item for item in iterables if type(item) is not int], {})


def _first(m: Machine, iterables: Sequence[Value]) -> Value:
    return element(iterables[0]) if iterables else ()


model(_POOL, "map imap")(_mapping(_zipped, False))
model(_POOL, "map_async")(_mapping(_zipped, True))
model(_POOL, "starmap")(_mapping(_first, False))
model(_POOL, "starmap_async")(_mapping(_first, True))
returns(_POOL, "shutdown close join terminate", None)


def _in_any_order(m: Machine, values: Value) -> Value:
    return m.each(iteration.items_of(m, values), partial(containers.blurred, m))


@model(_POOL, "imap_unordered")
def _unordered(m: Machine, pool: Handle, function: Value, /, *iterables: Value, **settings: Value) -> Value:
    return _in_any_order(m, _mapping(_zipped, False)(m, pool, function, *iterables, **settings))


model("concurrent.futures", "as_completed")(lambda m, /, fs, timeout=None: _in_any_order(m, fs))
model("concurrent.futures", "wait")(lambda m, /, fs, *args, **settings: (m.box("set", _in_any_order(m, fs)),) * 2)


def _task(m: Machine, awaitable: Value, /, **settings: Value) -> Value:
    return _elsewhere(m, awaitable, partial(expressions.awaited, m, awaitable))


@model("asyncio", "gather", splits=False)
def _gather(m: Machine, /, *awaitables: Value, return_exceptions: Value = False) -> Value:
    tasks = mapped(m, awaitables, partial(_task, m))
    results = mapped(m, tasks, lambda task: m.each(task, partial(_result_or_unknown, m)))
    return m.handle("future", _result=m.box("list", results))


model("asyncio", "run")(lambda m, /, main, **settings: expressions.awaited(m, main))
model("asyncio", "create_task ensure_future shield")(_task)
model("asyncio", "wait_for")(lambda m, /, fut, timeout: fut)
model("asyncio", "to_thread", splits=False)(lambda m, function, /, *args, **kw: _submit(m, None, function, *args, **kw))
model("asyncio", "get_event_loop new_event_loop get_running_loop TaskGroup")(lambda m, /: m.handle("loop"))
returns("asyncio", "set_event_loop", None)
returns("loop", "close stop run_forever", None)
model("loop", "run_until_complete")(lambda m, loop, /, future: expressions.awaited(m, future))
model("loop", "create_task")(lambda m, loop, /, coro, **settings: _task(m, coro))
model("loop", "call_soon call_soon_threadsafe")(lambda m, loop, function, /, *args: _submitted(m, function, args, None))
model("loop", "run_in_executor call_later call_at")(lambda m, loop, _, f, /, *args: _submitted(m, f, args, None))


@model("atexit", "register", splits=False)
def _at_exit(m: Machine, function: Value, /, *args: Value, **keywords: Value) -> Value:
    """It runs after the guard has gone, so what is not known now is never checked."""
    before = set(m.effects)
    _submit(m, None, function, *args, **keywords)
    if any(not effect.resolved for key, effect in m.effects.items() if key not in before):
        m.unresolved(Cause.ESCAPE, "leaves something that is not known to happen after the step")
    return function


model("weakref", "finalize", splits=False)(lambda m, obj, function, /, *args, **kw: _at_exit(m, function, *args, **kw))
model("signal", "signal")(lambda m, number, handler, /: _at_exit(m, handler, UNKNOWN, UNKNOWN) and UNKNOWN)
