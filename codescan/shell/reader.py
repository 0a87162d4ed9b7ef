"""From a launch to its effects."""

from codescan.effects import Effect, Process
from codescan.holes import join_argv
from codescan.shell.call import Call
from codescan.shell.interpreter import Interpreter
from codescan.shell.ledger import Ledger
from codescan.shell.limits import LimitError
from codescan.shell.state import State, Stream, Variable
from codescan.shell.world import Launch, World


def read(launch: Launch, world: World) -> list[Effect]:
    ledger = Ledger(world)
    argv = ("sh",) if isinstance(launch.command, str) else launch.command
    stdin = None if launch.stdin is None else Stream(launch.stdin)
    environment = {name: Variable((value,), exported=True) for name, value in launch.env.items()}
    call = Call(Interpreter(ledger), State(cwd=launch.cwd), argv, launch.cwd, environment, stdin, frozenset())
    try:
        if isinstance(launch.command, str):
            call.run_shell(launch.command, captured=False)
        else:
            call.start(argv)
    except LimitError as limit:
        ledger.cannot_read(str(limit))
    except RecursionError:
        ledger.cannot_read("it is nested too deeply")
    text = launch.command if isinstance(launch.command, str) else join_argv(launch.command)
    return [
        Process(text, tuple(dict.fromkeys(filter(None, ledger.commands))), ledger.unreadable),
        *ledger.effects.values(),
    ]
