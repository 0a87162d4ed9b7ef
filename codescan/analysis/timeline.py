"""One run under one dialect: a quick pass over each step, and a thorough one only when an effect needs it."""

import logging
import os
from collections.abc import Callable, Hashable

from msgspec import Struct

from codescan.analysis import disk, scopes, statements, world
from codescan.analysis.budget import QUICK, THOROUGH, Effort, OverBudget
from codescan.analysis.context import LiveState, Outcome
from codescan.analysis.cpython import CPython
from codescan.analysis.lattice import join
from codescan.analysis.live import LiveReader
from codescan.analysis.machine import Leave, Machine, Setting
from codescan.analysis.source import Unit
from codescan.analysis.store import BORN
from codescan.analysis.syntax import bound_names
from codescan.analysis.values import (
    ABSENT,
    UNKNOWN,
    Class,
    Function,
    Obj,
    OneOf,
    Ref,
    Scope,
    opaque,
    options,
    present_options,
)
from codescan.effects import Cause, DynamicCode, Effect
from codescan.holes import ANY

MAX_REPLAYED_STEPS = 100
_CHANGES_ANYTHING = (Cause.EVAL, Cause.INTROSPECTION)
_LOST = opaque(Cause.BUDGET, "a value from a step that could not be followed")

_log = logging.getLogger(__name__)

Effects = dict[Hashable, Effect]


class Event(Struct, frozen=True):
    """A step, or anything else that has effects or changes the run's state."""

    unit: Unit
    action: Callable[[Machine], object]
    live: LiveState | None = None


def run_step(m: Machine) -> None:
    statements.run_module(m, m.step.tree, m.globals)


def fault(error: Exception) -> DynamicCode:
    _log.debug("fault in the scanner", exc_info=error)
    return DynamicCode(Cause.FAULT, f"could not be scanned, for a fault in the scanner: {error!r}")


class Timeline:
    def __init__(self, dialect: CPython, setting: Setting) -> None:
        self.machine = Machine(dialect, setting)
        self._rough: list[tuple[Event, Outcome]] = []
        """The events since the first whose quick pass lost precision. The trail can undo all of them."""
        self._mark = 0
        self._followed = True

    def review(self, event: Event) -> Effects:
        try:
            return self._review(event)
        except RecursionError:
            problem = DynamicCode(Cause.DEPTH, "is nested too deeply to follow")
        except Exception as error:
            problem = fault(error)
        return self.machine.effects | {problem: problem}

    def _review(self, event: Event) -> Effects:
        m = self.machine
        quick = self._attempt(event, QUICK)
        if self._followed and not m.wants_precision:
            return quick
        was_followed = self._followed
        m.undo(self._mark)
        self._replay()
        thorough = self._attempt(event, THOROUGH)
        if self._followed:
            return thorough
        if was_followed:
            m.undo(self._mark)
            return thorough | self._attempt(event, QUICK)
        too_much = DynamicCode(Cause.BUDGET, "is too complex to follow to the end", span=m.span())
        return thorough | {too_much: too_much}

    def _replay(self) -> None:
        rough, self._rough = self._rough, []
        if rough:
            self.machine.undo(0)
        for event, outcome in rough:
            self._attempt(event, THOROUGH)
            if not self._followed:
                self.machine.undo(self._mark)
                self._attempt(event, QUICK)
            self._apply(outcome)
        self.machine.trail.clear()

    def _attempt(self, event: Event, effort: Effort) -> Effects:
        m = self.machine
        m.history.clear()
        self._mark = len(m.trail)
        m.begin(event.unit, effort)
        m.cut = m.skipped = bool(self._rough)
        m.live = None if event.live is None else self._read(event.live)
        self._followed = False
        try:
            try:
                event.action(m)
            except Leave:
                m.failed = True
            if m.deferred:
                m.deferred.finish()
            for finish in m.at_end:
                m.perhaps(finish)
            if m.files.slots:
                m.effects = {key: disk.with_final_contents(m, effect) for key, effect in m.effects.items()}
            self._followed = True
        except OverBudget:
            pass
        return m.effects

    def _read(self, live: LiveState) -> LiveReader:
        m = self.machine
        try:
            folder = os.getcwd()
        except FileNotFoundError:  # An earlier step deleted it.
            folder = ANY
        m.process.slots[world.CWD] = "" if folder == m.setting.workdir else folder
        reader = LiveReader(m, live)
        m.scope = m.globals = reader.scope(live.state)
        m.definitions = reader.scope(live.custom_tools)
        return reader

    def settle(self, event: Event, outcome: Outcome) -> None:
        m = self.machine
        if outcome is Outcome.REFUSED:
            m.undo(self._mark)
        else:
            is_rough = m.cut and m.effort is QUICK
            self._apply(outcome)
            if len(self._rough) >= MAX_REPLAYED_STEPS:
                self._rough.clear()
                del m.trail[: self._mark]
            if event.live is None and (is_rough or self._rough):
                self._rough.append((event, outcome))
            else:
                self._rough.clear()
                m.trail.clear()
        m.history.clear()
        m.live = None

    def _apply(self, outcome: Outcome) -> None:
        """Leave the state that the event may have left, given how it ended."""
        m = self.machine
        m.allow(THOROUGH, 8 * len(m.history))
        try:
            if not self._followed:
                raise OverBudget
            if outcome is Outcome.FAILED:
                m.merge([m.anywhere(0)])
            elif outcome is Outcome.UNKNOWN or m.may_end_early:
                if outcome is Outcome.UNKNOWN and self._start_matters() and not m.step.surely_compiles:
                    m.history.insert(0, None)
                self._stop_wherever_raised()
            if any(getattr(effect, "cause", None) in _CHANGES_ANYTHING for effect in m.effects.values()):
                self._doubt_data()
        except (OverBudget, RecursionError):
            self._lose_track()
        if m.diverged and (m.failed or outcome is Outcome.FAILED):
            m.unbound |= bound_names(m.step.tree)

    def _start_matters(self) -> bool:
        """Whether the step replaces something before the first place where it may stop."""
        for write in self.machine.history:
            if write is None:
                break
            obj, key, old, _ = write
            if key is not BORN and (old is not ABSENT or not self._is_own_name(obj, key)):
                return True
        return False

    def _is_own_name(self, obj: Obj, key: str) -> bool:
        """Later steps are taken not to read what this one never got to bind, unless that uncovers something else."""
        m = self.machine
        hides = key in scopes.BUILTINS or key in (m.setting.tools or ()) or key in m.definitions.slots
        return obj is m.files or (type(obj) is Scope and (obj is m.definitions or not hides))

    def _stop_wherever_raised(self) -> None:
        m = self.machine
        for (obj, key), value in m.wherever_raised(0).items():
            if self._is_own_name(obj, key) and ABSENT not in options(obj.slots.get(key, ABSENT)):
                value = join(m, present_options(value))
            if value is not obj.slots.get(key, ABSENT):
                m.overwrite(obj, key, value)

    def _doubt_data(self) -> None:
        """Code ran that the scan did not see, so no variable need still hold what it did."""
        m = self.machine
        for name, value in m.globals.members():
            is_code = all(type(option) in (Ref, Function, Class) for option in options(value))
            if not is_code and not name.startswith("__"):
                m.overwrite(m.globals, name, join(m, (value, UNKNOWN)))

    def _lose_track(self) -> None:
        """A step ran that could not be followed, so it may have left even a sink anywhere."""
        m = self.machine
        for name in {*bound_names(m.step.tree), *(name for name, _ in m.globals.members())}:
            m.overwrite(m.globals, name, OneOf((*options(m.globals.slots.get(name, ABSENT)), _LOST)))
