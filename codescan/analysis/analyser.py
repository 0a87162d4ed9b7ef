"""The analysis as the engine sees it: events in, effects out."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from codescan.analysis import cpython, folded, local, scopes, tools, world
from codescan.analysis.budget import THOROUGH
from codescan.analysis.context import Dialect, LiveState, Outcome
from codescan.analysis.library import (  # noqa: F401
    clock,
    collection_methods,
    concurrency,
    data_files,
    dynamic,
    file_system,
    iterators,
    kernel,
    objects,
    pure,
    regex,
    strings,
)
from codescan.analysis.live import LiveReader
from codescan.analysis.machine import Machine, Setting
from codescan.analysis.source import MAX_SOURCE_BYTES, Unreadable, parse
from codescan.analysis.syntax import bound_names
from codescan.analysis.timeline import Effects, Event, Timeline, run_step
from codescan.effects import Cause, DynamicCode, Effect, Span, ToolSignature
from codescan.holes import ANY
from codescan.shell.world import Launch

_NO_CODE = parse("")
_NO_STATE = LiveState({}, {}, {})
_MAX_BACKLOG = 64


class Analyser:
    """Follows one run. With no dialect it follows both, though CPython only once the other has diverged from it."""

    def __init__(
        self, dialect: Dialect | None, workdir: str | None, signature: Callable[[str], ToolSignature | None]
    ) -> None:
        self.workdir = os.getcwd() if workdir is None else os.path.abspath(workdir)
        self._setting = Setting(self.workdir, signature)
        self._first = Timeline(cpython.DIALECT if dialect is Dialect.CPYTHON else local.DIALECT, self._setting)
        self._covers_both = dialect is None
        self._second: Timeline | None = None
        self._diverged = False
        self._backlog: list[tuple[Event, Outcome]] = []
        """What the CPython timeline has not needed to follow yet."""
        self._unsettled: list[Timeline] = []
        self._event: Event | None = None

    def declare_tools(self, inputs: Mapping[str, Sequence[str]]) -> None:
        self._setting.tools = dict(inputs)

    def bind_variables(self, variables: Mapping[str, object]) -> None:
        self._happen(partial(_bind, dict(variables)))

    def note_written(self, path: str) -> None:
        # Outside the trail, since it happens while a step is still unsettled and no refusal undoes it.
        world.note_written(self._first.machine, path)

    def step(self, code: str, live: LiveState | None = None) -> list[Effect]:
        if not isinstance(code, str):
            raise TypeError(f"code must be a str, not {type(code).__name__}")
        try:
            unit = parse(code, cell=True)
        except Unreadable as problem:
            self.settle(Outcome.REFUSED)
            return [DynamicCode(problem.cause, problem.detail, span=problem.span)]
        except Exception as error:
            self.settle(Outcome.REFUSED)
            return [_fault(error)]
        return self._review(Event(unit, run_step, live))

    def tool_call(self, name: str, arguments: Mapping[str, object]) -> list[Effect]:
        return self._review(Event(_NO_CODE, partial(_call_tool, name, arguments)))

    def launch(self, launch: Launch) -> list[Effect]:
        return self._review(Event(_NO_CODE, partial(_start, launch)))

    def folded_values(self, code: str) -> dict[Span, object]:
        values: dict[Span, object] = {}
        try:
            unit = parse(code, cell=True)
        except Unreadable:
            return values
        self.settle(Outcome.REFUSED)
        self._unsettled = [timeline := self._cpython() if self._covers_both else self._first]
        self._event = Event(unit, partial(folded.trace, values))
        _guarded(timeline, self._event)
        self.settle(Outcome.REFUSED)
        return values

    def _happen(self, action: Callable[[Machine], object]) -> None:
        self._review(Event(_NO_CODE, action))
        self.settle(Outcome.RAN)

    def _review(self, event: Event) -> list[Effect]:
        if self._event is not None:
            self.settle(Outcome.REFUSED)
        self._event = event
        effects: Effects = {}
        if not (self._covers_both and event.unit.is_ipython):
            self._unsettled.append(self._first)
            effects = _guarded(self._first, event)
        if self._covers_both and (self._diverged or event.unit.is_ipython or self._first.machine.diverged):
            self._unsettled.append(self._cpython())
            effects = _guarded(self._unsettled[-1], event) | effects
        return list(effects.values())

    def _cpython(self) -> Timeline:
        if self._second is None:
            self._second = Timeline(cpython.DIALECT, self._setting)
        backlog, self._backlog = self._backlog, []
        for event, outcome in backlog:
            _guarded(self._second, event)
            self._second.settle(event, outcome)
        return self._second

    def settle(self, outcome: Outcome) -> None:
        event, self._event = self._event, None
        unsettled, self._unsettled = self._unsettled, []
        if event is None:
            return
        for timeline in unsettled:
            timeline.settle(event, outcome)
        if not self._covers_both or outcome is Outcome.REFUSED:
            return
        if self._second in unsettled:
            self._diverged = True
            if self._first not in unsettled:
                self._first.machine.unbound |= bound_names(event.unit.tree)
        else:
            self._backlog.append((event, outcome))
            if len(self._backlog) > _MAX_BACKLOG:
                self._cpython()


def _guarded(timeline: Timeline, event: Event) -> Effects:
    try:
        return timeline.review(event)
    except RecursionError:
        problem = DynamicCode(Cause.DEPTH, "is nested too deeply to follow")
    except Exception as error:
        problem = _fault(error)
    return timeline.machine.effects | {problem: problem}


def _fault(error: Exception) -> DynamicCode:
    if os.environ.get("CODESCAN_TRACEBACK"):
        raise error
    return DynamicCode(Cause.FAULT, f"could not be scanned, for a fault in the scanner: {error!r}")


def _bind(variables: Mapping[str, object], m: Machine) -> None:
    reader = LiveReader(m, _NO_STATE)
    for name, real in variables.items():
        scopes.bind(m, m.globals, name, reader.value(real))


def _call_tool(name: str, arguments: Mapping[str, object], m: Machine) -> None:
    m.allow(THOROUGH, MAX_SOURCE_BYTES)
    reader = LiveReader(m, _NO_STATE)
    signature = m.setting.signature(name)
    values = {str(key): reader.value(real) for key, real in arguments.items()}
    tools.report(m, name, values, signature.roles if signature else {})


def _start(launch: Launch, m: Machine) -> None:
    m.allow(THOROUGH, MAX_SOURCE_BYTES)
    m.read_from_disk = _read_script
    world.start(m, launch)


def _read_script(path: str) -> tuple[str, ...]:
    try:
        with open(path, encoding="utf-8") as file:
            text = file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError):
        return (ANY,)
    return (text if len(text) <= MAX_SOURCE_BYTES else ANY,)
