"""Iterators that the builtins and `itertools` make. Each producer takes its inputs and returns the items."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from codescan.analysis import (
    calls,
    classes,
    conditions,
    containers,
    escape,
    iteration,
    lazy,
    operators,
    statements,
    subscripts,
)
from codescan.analysis.concrete import keeps
from codescan.analysis.library.folding import folder
from codescan.analysis.library.ordering import folded_over
from codescan.analysis.library.registry import model, returns
from codescan.analysis.machine import END, RAISE, Machine, nothing
from codescan.analysis.values import (
    ABSENT,
    ANYTHING,
    ITEMS,
    NUMBER,
    UNKNOWN,
    Instance,
    Items,
    Lazy,
    Many,
    Native,
    Ref,
    Value,
    is_exact,
    leading,
)

_ENDLESS_PREFIX = 256
"""Items of an endless iterator that are known one by one."""
_exact_range = folder(range)


@model("builtins", "range")
def _range(m: Machine, /, *bounds: Value) -> Value:
    if bounds and all(type(bound) in (int, bool) for bound in bounds):
        return _exact_range(m, *bounds)
    escape.read_as_data(m, bounds)
    return m.unknown((Many(NUMBER),))


def _adapter(owner: str, name: str, producer: Callable[..., Value], kind: str = lazy.ADAPTER) -> None:
    """The producer's own parameters say how the real function binds its arguments."""
    code = producer.__code__
    names = code.co_varnames[1 : code.co_argcount]

    def run(m: Machine, /, *args: Value, **keywords: Value) -> Value:
        defaults = dict(zip(names[::-1], (producer.__defaults__ or ())[::-1], strict=False)) | keywords
        missing = names[len(args) :]
        if not is_exact(args) or len(args) > len(names) or not defaults.keys() >= set(missing) >= keywords.keys():
            return calls.call_unknown(m, args, keywords)
        return lazy.make(m, kind, producer, *args, *(defaults[name] for name in missing))

    model(owner, name)(run)


def _columns(m: Machine, iterables: Sequence[Value]) -> list[Items]:
    """The items of several iterables that are advanced in step, and may each be left part used."""
    if not is_exact(iterables):
        escape.escape(m, tuple(iterables))
        return [ANYTHING]
    columns = []
    drained: dict[int, Items] = {}
    for index, iterable in enumerate(iterables):
        if type(iterable) is not Lazy:
            columns.append(iteration.one_shape(m, iteration.items_of(m, iterable, whole=False)))
            continue
        if id(iterable) not in drained:
            drained[id(iterable)] = iteration.one_shape(m, iteration.items_of(m, iterable, whole=False))
        # One iterator that is given twice deals its items out in turn.
        items, shares = drained[id(iterable)], [other is iterable for other in iterables]
        is_dealt = is_exact(items) or sum(shares) == 1
        columns.append(items[sum(shares[:index]) :: sum(shares)] if is_dealt else containers.blurred(m, items))
    return columns


def _zipped(m: Machine, *iterables: Value) -> Items:
    columns = _columns(m, iterables)
    if not is_exact(iterables):
        return ANYTHING
    shared = min(map(leading, columns), default=0)
    m.spend(shared * len(columns) // 4)
    rows = tuple(zip(*(column[:shared] for column in columns), strict=True))
    if not columns or any(len(column) == shared for column in columns):
        return rows
    return (*rows, Many(tuple(containers.blurred(m, column[shared:])[0].value for column in columns)))


@model("builtins", "zip")
def _zip(m: Machine, /, *iterables: Value, strict: Value = False) -> Value:
    return lazy.make(m, lazy.ADAPTER, _zipped, *iterables)


def _zipped_longest(m: Machine, fill: Value, *iterables: Value) -> Items:
    columns = _columns(m, iterables)
    if all(map(is_exact, columns)):
        m.spend(sum(map(len, columns)) * len(columns) // 4)
        return tuple(itertools.zip_longest(*columns, fillvalue=fill))
    anyone = tuple(containers.blurred(m, (*column, fill))[0].value for column in columns)
    return (Many(anyone if is_exact(iterables) else UNKNOWN),)


@model("itertools", "zip_longest")
def _zip_longest(m: Machine, /, *iterables: Value, fillvalue: Value = None) -> Value:
    return lazy.make(m, lazy.ADAPTER, _zipped_longest, fillvalue, *iterables)


def _enumerated(m: Machine, iterable: Value, start: Value = 0) -> Value:
    def numbered(items: Items) -> Items:
        shared = leading(items) if type(start) is int else 0
        m.spend(shared // 4)
        rest = tuple(Many((NUMBER, run.value)) for run in containers.blurred(m, items[shared:]))
        return (*enumerate(items[:shared], start if shared else 0), *rest)

    return m.each(iteration.items_of(m, iterable), numbered)


def _reversed(m: Machine, sequence: Value) -> Value:
    if type(sequence) is Instance and (method := classes.special(m, sequence, "__reversed__")) is not None:
        return iteration.items_of(m, calls.call(m, method, [], {}))
    return m.each(iteration.items_of(m, sequence), lambda items: items[::-1])


def _collected(m: Machine, iterable: Value, visit: Callable[[Value, Callable[[Value], None]], None]) -> Value:
    """What `visit` gives out over the items, including what it gave before raising."""
    found = m.box("list", ())
    give = partial(containers.append, m, found)
    m.gather(RAISE, iteration.walk, m, iteration.items_of(m, iterable), lambda item: visit(item, give))
    return found.slots[ITEMS]


def _mapped(m: Machine, function: Value, *iterables: Value) -> Value:
    if len(iterables) == 1 and is_exact(iterables):
        return _collected(m, iterables[0], lambda item, give: give(calls.call(m, function, [item], {})))
    return _star_mapped(m, function, _zipped(m, *iterables))


def _star_mapped(m: Machine, function: Value, iterable: Value) -> Value:
    def call(row: Value) -> Value:
        return m.each(iteration.items_of(m, row), lambda args: calls.call(m, function, args, {}))

    return _collected(m, iterable, lambda row, give: give(call(row)))


@model("builtins", "map")
def map_(m: Machine, function: Value, /, *iterables: Value, strict: Value = False) -> Value:
    return lazy.make(m, lazy.GENERATOR, _mapped, function, *iterables)


def _passes(m: Machine, predicate: Value, item: Value) -> bool | None:
    return conditions.truth(m, item if predicate is None else calls.call(m, predicate, [item], {}))


def _filtered(m: Machine, predicate: Value, iterable: Value) -> Value:
    return _collected(
        m, iterable, lambda item, give: m.choose(_passes(m, predicate, item), partial(give, item), nothing)
    )


def _rejected(m: Machine, predicate: Value, iterable: Value) -> Value:
    return _collected(
        m, iterable, lambda item, give: m.choose(_passes(m, predicate, item), nothing, partial(give, item))
    )


def _split_where_false(m: Machine, predicate: Value, iterable: Value) -> tuple[Items, Items]:
    [items] = _columns(m, [iterable])

    def test(item: Value) -> None:
        m.choose(_passes(m, predicate, item), nothing, statements.end)

    for index, item in enumerate(items):
        passes = None if type(item) is Many else _passes(m, predicate, item)
        if passes is None:
            untested = items[index if type(item) is Many else index + 1 :]
            m.perhaps(partial(m.gather, END, iteration.walk, m, untested, test))
            return items[:index] + (rest := containers.blurred(m, items[index:])), rest
        if not passes:
            return items[:index], items[index:]
    return items, ()


def _accumulated(m: Machine, iterable: Value, func: Value = None, initial: Value = None) -> Value:
    totals = m.box("list", () if initial is None else (initial,))

    def step(so_far: Value, item: Value) -> Value:
        if so_far is not _NOTHING_YET:
            item = calls.call(m, func or Ref("operator.add"), [so_far, item], {})
        containers.append(m, totals, item)
        return item

    m.gather(RAISE, folded_over, m, iterable, _NOTHING_YET if initial is None else initial, step)
    return totals.slots[ITEMS]


_NOTHING_YET = Ref("itertools.<nothing yet>")


def _chained(m: Machine, iterable: Value) -> Value:
    found = m.box("list", ())
    iteration.walk(m, iteration.items_of(m, iterable), partial(containers.update, m, found))
    return found.slots[ITEMS]


def _sliced(m: Machine, iterable: Value, first: Value, stop: Value = ABSENT, step: Value = None) -> Value:
    return subscripts.get_item(
        m, _columns(m, [iterable])[0], slice(first) if stop is ABSENT else slice(first, stop, step)
    )


def _repeated(m: Machine, object: Value, times: Value = None) -> Value:
    if times is None:
        return (*[object] * _ENDLESS_PREFIX, Many(object))
    return operators.binary(m, operators.MULTIPLY, (object,), times)


def _cycled(m: Machine, iterable: Value) -> Value:
    [items] = _columns(m, [iterable])
    rounds = _ENDLESS_PREFIX // len(items) + 1 if items and is_exact(items) else 0
    return items * rounds + containers.blurred(m, items)


def _counted(m: Machine, start: Value = 0, step: Value = 1) -> Value:
    known = (start + step * n for n in range(_ENDLESS_PREFIX)) if type(start) is type(step) is int else ()
    return (*known, Many(NUMBER))


def _rearranging(name: str) -> Callable[..., Value]:
    """`itertools` functions that never look at the items, and so can work on abstract ones."""

    def produce(m: Machine, iterables: Items, counts: Items) -> Value:
        columns = _columns(m, iterables)
        if all(map(is_exact, columns)) and all(
            count is None or (type(count) is int and 0 <= count < 64) for count in counts
        ):
            try:
                rows = _REARRANGERS[name](columns, *counts)
                found = tuple(itertools.islice(rows, m.effort.items + 1))
            except (TypeError, ValueError):
                m.fail()
            if keeps(m, len(found)):
                return found
        anyone = containers.blurred(m, [item for column in columns for item in column])
        return (Many(anyone),)

    return produce


_REARRANGERS: dict[str, Callable[..., Any]] = {
    "product": lambda columns, repeat: itertools.product(*columns, repeat=repeat),
    "permutations": lambda columns, r: itertools.permutations(columns[0], r),
    "combinations": lambda columns, r: itertools.combinations(columns[0], r),
    "combinations_with_replacement": lambda columns, r: itertools.combinations_with_replacement(columns[0], r),
    "pairwise": lambda columns, _: itertools.pairwise(columns[0]),
    "batched": lambda columns, n: (columns[0][start : start + n] for start in range(0, len(columns[0]), n)),
}
_PRODUCERS = {name: _rearranging(name) for name in _REARRANGERS}


def _rearranger(name: str) -> Callable[..., Value]:
    return lambda m, /, iterable, r=None: lazy.make(m, lazy.GENERATOR, _PRODUCERS[name], (iterable,), (r,))


for _name in _REARRANGERS:
    model("itertools", _name)(_rearranger(_name))


@model("itertools", "product")
def _product(m: Machine, /, *iterables: Value, repeat: Value = 1) -> Value:
    return lazy.make(m, lazy.GENERATOR, _PRODUCERS["product"], iterables, (repeat,))


model("itertools", "chain")(lambda m, /, *iterables: lazy.make(m, lazy.GENERATOR, _chained, iterables))
_adapter("builtins", "enumerate", _enumerated)
_adapter("builtins", "reversed", _reversed, lazy.GENERATOR)
_adapter("builtins", "filter", _filtered, lazy.GENERATOR)
_adapter("itertools", "filterfalse", _rejected, lazy.GENERATOR)
_adapter("itertools", "starmap", _star_mapped, lazy.GENERATOR)
_adapter("itertools", "accumulate", _accumulated, lazy.GENERATOR)
_adapter("itertools", "takewhile", lambda m, test, iterable: _split_where_false(m, test, iterable)[0], lazy.GENERATOR)
_adapter("itertools", "dropwhile", lambda m, test, iterable: _split_where_false(m, test, iterable)[1], lazy.GENERATOR)
_adapter("itertools.chain", "from_iterable", _chained, lazy.GENERATOR)
_adapter("itertools", "islice", _sliced)
_adapter("itertools", "repeat", _repeated)
_adapter("itertools", "cycle", _cycled, lazy.GENERATOR)
_adapter("itertools", "count", _counted)


def _compressed(m: Machine, data: Value, selectors: Value) -> Value:
    def visit(pair: Value, give: Callable[[Value], None]) -> None:
        item, selected = iteration.unpack(m, pair, 2)
        m.choose(conditions.truth(m, selected), partial(give, item), nothing)

    return _collected(m, _zipped(m, data, selectors), visit)


_adapter("itertools", "compress", _compressed, lazy.GENERATOR)


def _group(m: Machine, groups: Value, position: Value, members: Value) -> Value:
    """A group is cut short once the next is asked for."""
    is_current = type(groups) is Lazy and lazy.taken(groups) == position
    return members if is_current else m.each(members, partial(containers.blurred, m))


def _grouped(m: Machine, iterable: Value, key: Value, itself: Value) -> Value:
    [items] = _columns(m, [iterable])
    keys = iteration.one_shape(m, items if key is None else _mapped(m, key, items))
    is_counted = is_exact(items) and is_exact(keys) and len(keys) == len(items) and type(itself) is Native
    is_same = [conditions.equal(m, *pair) for pair in itertools.pairwise(keys)] if is_counted else [None]
    if None in is_same:
        anyone = lazy.of(m, containers.blurred(m, items))
        m.weaken(anyone)  # It stands for every group.
        return tuple(Many((run.value, anyone)) for run in containers.blurred(m, keys))
    starts = [index for index in range(len(items)) if not index or not is_same[index - 1]]
    return tuple(
        (keys[start], lazy.make(m, lazy.GENERATOR, _group, itself.value, position, items[start:stop]))
        for position, (start, stop) in enumerate(itertools.pairwise([*starts, len(items)]), 1)
    )


@model("itertools", "groupby")
def _group_by(m: Machine, /, iterable: Value, key: Value = None) -> Value:
    groups = lazy.make(m, lazy.GENERATOR, _grouped)
    # Wrapped, or the iterator would count as sharing state with itself.
    groups.slots[lazy.INPUTS] = iterable, key, Native(groups)
    return groups


def _items(m: Machine, iterable: Value) -> Value:
    return iteration.items_of(m, iterable)


def _until(m: Machine, function: Value, sentinel: Value) -> Value:
    """The items that `function` gives until it returns the sentinel or raises."""
    found = m.box("list", ())

    def one_round() -> None:
        item = calls.call(m, function, [], {})
        is_last = False if sentinel is ABSENT else conditions.equal(m, item, sentinel)
        m.choose(is_last, statements.end, partial(containers.append, m, found, item))

    since = len(m.history)
    m.gather(RAISE, statements.until_left, m, one_round)
    # Whatever may have raised may have raised StopIteration.
    stops = m.history[since:].count(None)
    return (
        found.slots[ITEMS]
        if stops <= 1
        else containers.blurred(m, iteration.one_shape(m, m.anywhere(since).get((found, ITEMS), ())))
    )


@model("builtins", "iter")
def _iter(m: Machine, iterable: Value, sentinel: Value = ABSENT, /) -> Value:
    if sentinel is not ABSENT:
        return lazy.make(m, lazy.GENERATOR, _until, iterable, sentinel)
    if type(iterable) is Instance:
        iterable = iteration.iterable_behind(m, iterable)
    return iterable if type(iterable) is Lazy else lazy.make(m, lazy.ADAPTER, _items, iterable)


@model("builtins", "<iterate>")
def _iterate(m: Machine, iterator: Instance, /) -> Value:
    method = classes.special(m, iterator, "__next__")
    if method is None:
        return calls.call_unknown(m, (iterator,), {})
    return lazy.make(m, lazy.GENERATOR, _until, method, ABSENT)


@model("builtins", "next")
@model("iterator", "__next__")
def _next(m: Machine, iterator: Value, default: Value = ABSENT, /) -> Value:
    exhausted = m.fail if default is ABSENT else lambda: default
    if type(iterator) is Lazy:
        return lazy.send(m, iterator, None, exhausted)
    method = classes.special(m, iterator, "__next__") if type(iterator) is Instance else None
    if method is None:
        return m.branch((partial(calls.call_unknown, m, (iterator,), {}), exhausted))
    return m.branch((partial(calls.call, m, method, [], {}), exhausted))


@model("iterator", "send")
def _send(m: Machine, iterator: Lazy, value: Value, /) -> Value:
    if iterator.kind == lazy.COROUTINE:
        escape.escape(m, (value, lazy.drain(m, iterator)))
        return m.unknown()
    return lazy.send(m, iterator, value, m.fail)


@model("iterator", "close")
def _close(m: Machine, iterator: Lazy, /) -> None:
    m.write(iterator, ITEMS, ())


@model("itertools", "tee")
def _tee(m: Machine, iterable: Value, n: Value = 2, /) -> Value:
    if type(n) is not int or not 0 <= n <= 8 or type(iterable) not in (str, tuple, bytes, range):
        return calls.call_unknown(m, (iterable,), {})
    return tuple(lazy.make(m, lazy.ADAPTER, _items, iterable) for _ in range(n))


@model("tqdm", "tqdm")
@model("tqdm.auto", "tqdm")
@model("rich.progress", "track")
def _with_progress(m: Machine, /, iterable: Value = None, *args: Value, **settings: Value) -> Value:
    calls.call_unknown(m, args, settings)
    return m.handle("progress", _iterable=UNKNOWN if iterable is None else iterable)


model("progress", "__iter__")(lambda m, bar, /: bar.slots["_iterable"])
returns("progress", "update close set_description set_postfix write", None)
