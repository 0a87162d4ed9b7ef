"""The one decision that every host asks for.

guard = Guard(policy="default")          # the settings, shared by any number of runs
run = guard.start(Dialect.CPYTHON)       # one interpreter's history; start one per call where none is kept
run.check_step(code)                     # raises Refusal, whose text is for the model
run.settle(Outcome.RAN)
"""

import ast
import itertools
import os
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from intutic_clawde.gate import Gate, active
from msgspec import Struct, structs

from codescan.analysis import Dialect, LiveState, Outcome
from codescan.effects import Cause, DynamicCode, Effect, FileAccess, Process, Span, ToolCall
from codescan.engine import Engine
from codescan.guard import refusal as refusals
from codescan.guard.approval import Approver
from codescan.guard.gate import LiveGate
from codescan.guard.ledger import Ledger
from codescan.guard.log import Decision, DecisionLog, Stage, effect_record, finding_record
from codescan.guard.questions import CODE_TOOL, IMAGE_RULE, SHELL_TOOLS, Question
from codescan.guard.refusal import Refusal
from codescan.policy import Policy
from codescan.report import Finding, Report, Verdict
from codescan.shell.world import Launch

PolicySource = str | os.PathLike[str] | Policy

Sight = Callable[[Effect, Report], bool]
"""Whether an effect of a step will come back to `Run.check_in_step` with its real value before it happens."""


class Guard:
    """Who decides, and how. `gate=None` means whichever gate is installed at the time of a call."""

    def __init__(
        self,
        *,
        policy: PolicySource | None = None,
        gate: Gate | None = None,
        tool_name: str = CODE_TOOL,
        shell_tools: Sequence[str] = SHELL_TOOLS,
        approve: Approver | None = None,
        log: str | os.PathLike[str] | None = None,
        ignore_prose: bool = False,
        workdir: str | os.PathLike[str] | None = None,
    ) -> None:
        if approve is not None and not callable(approve):
            raise TypeError(f"approve must be a function that takes a finding, not {type(approve).__name__}")
        self.policy = None if policy is None else Policy.load(policy)
        self.gate = gate
        self.tool_name = tool_name
        self.shell_tools = (shell_tools,) if isinstance(shell_tools, str) else tuple(shell_tools)
        self.approve = approve
        self.log = None if log is None else DecisionLog(log)
        self.ignore_prose = ignore_prose
        self.workdir = None if workdir is None else os.path.abspath(workdir)
        self.always_approved: set[str] = set()

    def __deepcopy__(self, memo: dict[int, object]) -> "Guard":
        return self  # A copy of an agent answers to the same gate and the same person.

    def start(self, dialect: Dialect | None = None, *, workdir: str | None = None, name: str | None = None) -> "Run":
        """`name` identifies the run in the decision log, and must be unique there."""
        return Run(self, dialect, os.path.abspath(workdir or self.workdir or os.getcwd()), name or uuid.uuid4().hex)


class _Case(Struct, kw_only=True):
    """What one decision is about."""

    stage: Stage
    code: str | None = None
    call: ToolCall | None = None
    gated: bool = False
    sight: Sight | None = None
    report: Report = Report()


class Run:
    """Follows one agent. Its methods may be called from any thread, and they block on the gate and on approval.

    Each `check_` method returns the report, or raises Refusal. With neither a gate nor a policy it is a RuntimeError.
    """

    def __init__(self, guard: Guard, dialect: Dialect | None, workdir: str, name: str) -> None:
        self.guard = guard
        self.workdir = workdir
        self.name = name
        self.engine = Engine(guard.policy or Policy.unresolved_only(), dialect=dialect, workdir=workdir)
        self.step = Ledger(0, workdir)
        """The latest step."""
        self._dialect = dialect
        self._numbers = itertools.count(1)
        self._unsettled = False
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[object, ...]:
        """A copy is a new run. What the analysis remembers is not copied."""
        return Run, (self.guard, self._dialect, self.workdir, uuid.uuid4().hex)

    def answer_to(self, guard: Guard) -> None:
        """Change the settings. Under another policy or folder, the analysis forgets the earlier steps."""
        with self._lock:
            policy = guard.policy or Policy.unresolved_only()
            workdir = guard.workdir or self.workdir
            if (policy.definition, workdir) != (self.engine.policy.definition, self.workdir):
                self.workdir = workdir
                self.engine = Engine(policy, dialect=self._dialect, workdir=self.workdir)
            self.guard = guard

    def check_step(self, code: str, live: LiveState | None = None, sight: Sight | None = None) -> Report:
        """Judge code before any of it runs. Follow it with `settle`."""
        with self._lock:
            self.step = Ledger(next(self._numbers), self.workdir)
            return self._check(_Case(stage="step", code=code, sight=sight), lambda: self.engine.review(code, live))

    def check_tool_call(
        self,
        name: str,
        arguments: Mapping[str, object],
        *,
        code: str | None = None,
        command: str | None = None,
        live: LiveState | None = None,
        gated: bool = False,
    ) -> Report:
        """Judge a tool call that is a step of its own. `settle` may follow it.

        Give `code` or `command` where the host knows, whatever the policy says, that the tool runs this Python or this
        shell text. The code then counts as a step of this run. `gated` says that Intutic's own adapter puts the call
        itself to the gate, so that only what the call would do is asked here.
        """
        case = _Case(stage="tool", code=code, gated=gated)

        def review() -> Report:
            report = self.engine.review_tool_call(name, arguments)
            case.call = next((effect for effect in report.effects if isinstance(effect, ToolCall)), None)
            if code is None and command is None:
                return report
            self.engine.settle(Outcome.REFUSED)
            if code is not None:
                inside = self.engine.review(code, live).effects
            else:
                launched = self.engine.review_launch(Launch(command or "")).effects
                inside = tuple(structs.replace(effect, via=effect.via or name) for effect in launched)
            return self.engine.judge([case.call, *inside] if case.call else inside)

        with self._lock:
            self.step = Ledger(next(self._numbers), self.workdir)
            return self._check(case, review)

    def check_in_step(self, review: Callable[[Engine], Report], locate: Callable[[], Span | None]) -> Report:
        """Judge what the running step is about to do. After one refusal, all else that the step tries is refused."""

        def located() -> Report:
            report = review(self.engine)
            if not report.findings and not any(map(self.step.is_new, report.effects)):
                return report
            span = locate()
            return Report(
                tuple(structs.replace(effect, span=span) for effect in report.effects),
                tuple(
                    structs.replace(each, effect=structs.replace(each.effect, span=span)) for each in report.findings
                ),
            )

        with self._lock:
            if self.step.refusal is not None:
                raise self.step.refusal.with_traceback(None)
            try:
                return self._check(_Case(stage="runtime"), located)
            except Refusal as refusal:
                self.step.refusal = refusal
                raise
            finally:
                self.settle(Outcome.UNKNOWN)

    def note_written(self, path: str) -> None:
        with self._lock:
            self.engine.note_written(path)

    def settle(self, outcome: Outcome) -> None:
        """Say what became of the step that was last let through."""
        with self._lock:
            if self._unsettled:
                self._unsettled = False
                self.engine.settle(outcome)

    def _check(self, case: _Case, review: Callable[[], Report]) -> Report:
        gate = self._gate()
        self.settle(Outcome.FAILED)  # A step that is still under way may have come to any point.
        try:
            try:
                case.report = review()
                self._unsettled = True
                self._decide(case, gate)
                self._record(case, None)
            except Refusal:
                raise
            except Exception as error:
                raise refusals.by_fault(error, case.stage) from error
        except BaseException as stop:
            self.settle(Outcome.REFUSED)
            if isinstance(stop, Refusal):
                self._refuse(case, stop, gate)
            raise
        return case.report

    def _gate(self) -> LiveGate | None:
        guard = self.guard
        gate = guard.gate or active()
        if gate is None and guard.policy is None:
            raise RuntimeError(
                "No gate configured: call intutic_clawde.gate.install(Gate(...)) or pass gate=, "
                'or pass policy="default" to do without one. Refusing to run generated code unguarded.'
            )
        live = None if gate is None else LiveGate(gate, guard.tool_name, guard.shell_tools, self.workdir, guard.policy)
        return live if live and live.enforces else None

    def _decide(self, case: _Case, gate: LiveGate | None) -> None:
        if gate is None and self.guard.policy is None:
            return  # With no policy, every refusal is on behalf of a gate, and this one does not enforce.
        released: list[Question] = []
        if case.report.effects:
            findings = self._defer(case, gate)
            if findings and self._dialect is Dialect.LOCAL and case.stage == "step":
                _check_syntax(case, gate)
            if denied := [finding for finding in findings if finding.action is Verdict.DENY]:
                if gate and case.stage == "step" and case.code and _causes(case.report) == {Cause.SIZE}:
                    gate.ask_about_source(case.code)  # The gate has a refusal of its own for this.
                raise refusals.by_policy(denied, case.stage)
            questions = self._questions(case, gate) if gate else []
            # Nobody is asked to approve what the gate will stop, and the gate records no allowance that a person stops.
            released = self._ask_gate([each for each in questions if each[1].stops], gate, case.stage)
            self._seek_approval(findings, case.stage)
            self._ask_gate([each for each in questions if not each[1].stops], gate, case.stage)
        if gate and case.stage == "step" and case.code is not None:
            gate.ask_about_source(self._text_to_match(case.code, case.report), released)

    def _defer(self, case: _Case, gate: LiveGate | None) -> Sequence[Finding]:
        """Set aside what is better judged on its real value, and return the findings that stand now."""
        report, sight, step = case.report, case.sight, self.step
        if sight is None:
            return report.findings
        doubted = [finding.effect for finding in report.findings if finding.unresolved]
        step.deferred = [
            each for each in report.effects if (not each.resolved or each in doubted) and sight(each, report)
        ]
        step.awaited = [each for each in step.deferred if gate and isinstance(each, Process)]
        standing = []
        for finding in report.findings:
            # A person is asked about the real value, even where the rule is sure to apply.
            waits = finding.action is Verdict.ASK or (finding.action is Verdict.DENY and finding.unresolved)
            if waits and finding.effect in step.deferred:
                step.awaited.append(finding.effect)
            else:
                standing.append(finding)
        case.report = Report(report.effects, tuple(standing))
        return standing

    def _questions(self, case: _Case, gate: LiveGate) -> list[tuple[Effect, Question]]:
        effects = [effect for effect in case.report.effects if case.sight is None or effect not in self.step.deferred]
        questions = []
        for effect, question in gate.questions(effects, case.call if case.gated else None):
            if question.rules(Verdict.DENY) == {IMAGE_RULE} and _may_write_manifest_first(effect, case):
                self.step.deferred.append(effect)
                self.step.awaited.append(effect)
            else:
                questions.append((effect, question))
        return sorted(questions, key=lambda each: -each[1].verdict.severity)

    def _ask_gate(
        self, questions: list[tuple[Effect, Question]], gate: LiveGate | None, stage: Stage
    ) -> list[Question]:
        for effect, question in questions:
            if gate and not self.step.was_gated(effect, question):
                gate.ask(effect, question, stage)
                self.step.note_gated(effect, question)
        return [question for _, question in questions]

    def _seek_approval(self, findings: Sequence[Finding], stage: Stage) -> None:
        asks = {repr(finding.effect): finding for finding in reversed(findings) if finding.action is Verdict.ASK}
        for finding in reversed(asks.values()):
            effect = finding.effect
            exact = repr((self.workdir, structs.replace(effect, span=None)))
            if stage == "runtime" and self.step.spend_approval(effect):
                continue
            if exact not in self.guard.always_approved and self._answer(finding, stage) == "always" and effect.resolved:
                self.guard.always_approved.add(exact)
            self.step.note_approved(effect)
            if stage == "runtime":
                self.step.spend_approval(effect)

    def _answer(self, finding: Finding, stage: Stage) -> object:
        if self.guard.approve is None:
            raise refusals.not_approved(finding, "there is nobody to ask", stage)
        try:
            answer = self.guard.approve(finding)
        except Exception as error:
            raise refusals.not_approved(finding, f"asking failed ({type(error).__name__})", stage) from error
        if answer is not True and answer != "always":
            raise refusals.not_approved(finding, "it was declined", stage)
        return answer

    def _text_to_match(self, code: str, report: Report) -> str:
        if not self.guard.ignore_prose or _causes(report):
            return code
        from codescan.guard.prose import blank_prose

        return blank_prose(code)

    def _refuse(self, case: _Case, refusal: Refusal, gate: LiveGate | None) -> None:
        added = [finding for finding in refusal.findings if finding not in case.report.findings]
        case.report = Report(case.report.effects, (*case.report.findings, *added))
        if gate and refusal.origin is refusal and refusal.code != refusals.SYNTAX:
            source: dict[str, object] | None = None if case.code is None else {"command": case.code}
            gate.report_refusal(refusal.reason, case.call.name if case.call else None, source)
        try:
            self._record(case, refusal)
        except OSError as error:
            refusal.add_note(f"It could not be logged: {error}")

    def _record(self, case: _Case, refusal: Refusal | None) -> None:
        report, guard = case.report, self.guard
        if case.stage != "runtime" or refusal:
            self.step.add(report.effects, report.findings)
        elif new := list(filter(self.step.is_new, report.effects)):
            self.step.add(new, [finding for finding in report.findings if finding.effect in new])
        else:
            return
        if guard.log is None:
            return
        deferred = self.step.deferred if case.sight and not refusal else ()
        guard.log.write(
            Decision(
                time=datetime.now(UTC).isoformat(timespec="milliseconds"),
                run=self.name,
                step=self.step.number,
                stage=case.stage,
                outcome="allowed" if refusal is None else "held" if refusal.held else "blocked",
                policy=self.engine.policy.name,
                workdir=self.workdir,
                dialect=self._dialect.value if self._dialect else None,
                code=case.code,
                tool=case.call.name if case.call else None,
                arguments=dict(case.call.arguments) if case.call else None,
                effects=tuple(map(effect_record, report.effects)),
                deferred=tuple(index for index, effect in enumerate(report.effects) if effect in deferred),
                findings=tuple(map(finding_record, report.findings)),
                message=str(refusal or ""),
            )
        )


def _causes(report: Report) -> set[Cause]:
    """Why the step as a whole could not be read."""
    return {effect.cause for effect in report.effects if isinstance(effect, DynamicCode) and not effect.analysed}


def _check_syntax(case: _Case, gate: LiveGate | None) -> None:
    """The local interpreter runs nothing that this Python cannot parse, and has its own words for that."""
    if case.code is None or _causes(case.report) - {Cause.SYNTAX}:
        return
    try:
        ast.parse(case.code)
    except SyntaxError as error:
        if gate:
            gate.ask_about_source(case.code)
        raise Refusal(f"SyntaxError: {error}", refusals.SYNTAX) from error
    except (ValueError, RecursionError, MemoryError):
        return  # The findings stand.


def _may_write_manifest_first(deploy: Effect, case: _Case) -> bool:
    """The image check reads the disk, so it has to wait for a step that writes what it deploys."""
    earlier = case.report.effects[: case.report.effects.index(deploy)]
    writes = any(
        isinstance(each, Process) or (isinstance(each, FileAccess) and each.action == "write") for each in earlier
    )
    return writes and case.sight is not None and case.sight(deploy, case.report)
