"""Gathers events into runs."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence

from codescan.analysis.context import Outcome
from codescan.transcripts.limits import MAX_HELD_SIZE
from codescan.transcripts.model import Event, Exchange, Result, Run, Setting, Sighting, Span, Start, Step
from codescan.transcripts.traces import runs_of_trace

_EVENT_SIZE = 400


def assemble(events: Iterable[Event]) -> list[Run]:
    """The runs in one list of messages or steps."""
    threads: dict[str, list[Event]] = {}
    for event in events:
        threads.setdefault(event.thread, []).append(event)
    return [run for thread in threads.values() for run in _runs(thread)]


class Assembler:
    """Does the same for a stream of any length, in bounded memory.

    A list is one agent's memory, whose variables outlast a task. A file of separate records may be anybody's, so there
    `split_at_tasks` ends a run where the next task starts.
    """

    def __init__(self, *, split_at_tasks: bool) -> None:
        self._split_at_tasks = split_at_tasks
        self._threads: OrderedDict[str, list[Event]] = OrderedDict()
        self._held = 0

    def add(self, event: Event) -> list[Run]:
        finished: list[Run] = []
        if isinstance(event, Start):
            return self._finish(event.thread) if self._split_at_tasks else finished
        if isinstance(event, Exchange) and event.thread in self._threads:
            repeated = _continues(event, self._threads[event.thread][0])
            earlier = self._finish(event.thread)
            finished += [] if repeated else earlier
        self._threads.setdefault(event.thread, []).append(event)
        self._threads.move_to_end(event.thread)  # The first is always the longest idle.
        self._held += _size(event)
        while self._held > MAX_HELD_SIZE:
            finished += self._finish(next(iter(self._threads)))
        return finished

    def close(self) -> Iterator[Run]:
        for name in list(self._threads):
            yield from self._finish(name)

    def _finish(self, name: str) -> list[Run]:
        thread = self._threads.pop(name, [])
        self._held -= sum(map(_size, thread))
        return list(_runs(thread))


def steps_in(item: object) -> Sequence[Step]:
    if isinstance(item, Step):
        return (item,)
    if isinstance(item, Run | Span):
        return item.steps
    return [event for event in item.events if isinstance(event, Step)] if isinstance(item, Exchange) else ()


def size_of(step: Step) -> int:
    return _EVENT_SIZE + len(step.code or "") + (len(str(step.arguments)) if step.arguments else 0)


def _size(event: Event) -> int:
    return _EVENT_SIZE + sum(map(size_of, steps_in(event)))


def _continues(exchange: Exchange, earlier: Event) -> bool:
    """Whether it repeats all that was done so far. The same exchange again is another run of the same task."""
    before, now = ([(step.code, step.arguments) for step in steps_in(each)] for each in (earlier, exchange))
    return isinstance(earlier, Exchange) and len(exchange.events) > len(earlier.events) and now[: len(before)] == before


def _runs(events: Sequence[Event]) -> Iterator[Run]:
    if spans := [event for event in events if isinstance(event, Span)]:
        yield from runs_of_trace(spans)
    run = Run(steps=[], name=events[0].thread if events else "")
    calls: dict[str, Step] = {}
    previous: Event | None = None
    setting = Setting()
    for event in (inner for each in events for inner in (each.events if isinstance(each, Exchange) else (each,))):
        if isinstance(event, Step):
            if isinstance(previous, Step) and previous.in_reply and not event.in_reply:
                _supersede(run.steps.pop(), event, run.steps)
            else:
                run.steps.append(event)
            calls[event.call_id] = event
        elif isinstance(event, Result):
            if step := calls.get(event.call_id) if event.call_id else run.steps[-1] if run.steps else None:
                step.outcome = event.outcome
        elif isinstance(event, Sighting):
            _add_sighting(run.steps, event)
        elif isinstance(event, Setting):
            setting = event
            continue
        previous = event
    run.steps = _without_illustrations(run.steps)
    run.dialect, run.workdir = setting.dialect, setting.workdir
    seen: set[str] = set()
    for number, step in enumerate(run.steps, 1):
        step.number = step.number or number
        if setting.marks_retries and step.code is not None:
            step.is_retry = step.code in seen
            seen.add(step.code)
    if run.steps:
        yield run


def _supersede(reply: Step, call: Step, steps: list[Step]) -> None:
    """The call says what became of the reply's code. If it is cut, the reply is the better witness."""
    if call.damage and not call.tool:
        steps.append(reply)
    else:
        steps += [reply, call] if call.code is None else [call]


def _without_illustrations(steps: list[Step]) -> list[Step]:
    """An agent that runs code by calling a tool does not run the fenced blocks in its prose."""
    if not any(step.code is not None and not step.in_reply for step in steps):
        return steps
    last = steps[-1]
    has_tools = any(step.tool for step in steps)
    return [
        step
        for step in steps
        if step.in_reply != "```" or step.outcome is Outcome.RAN or (step is last and not has_tools)
    ]


def _add_sighting(steps: list[Step], sighting: Sighting) -> None:
    step = next((step for step in reversed(steps) if step.number == sighting.number), None)
    if step is None:
        steps.append(step := Step(code="", number=sighting.number, outcome=Outcome.UNKNOWN))
    known = set(map(str, step.effects or ()))
    step.effects = (*(step.effects or ()), *(effect for effect in sighting.effects if str(effect) not in known))
    if sighting.stopped:
        step.outcome = Outcome.FAILED
