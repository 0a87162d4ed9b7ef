"""Has the real frameworks write `fixtures/`: python -m tests.offline.record_fixtures

Each is driven by a scripted model through `STEPS`, in a scratch folder where `kubectl` is a stand-in. It needs the
`adk`, `agent-framework` and `smoltrace` extras, and the `test` and `fixtures` groups.
"""

import asyncio
import io
import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

from tests.offline.samples import FIXTURES, STEPS, SUB_AGENT_STEPS
from tests.support.stand_ins import StandIns

ROOT = Path(__file__).parents[2]
TASK = "Tidy the cluster."
SYSTEM_PROMPT = "Answer in Python, like this:\n<code>\nos.system('example only')\n</code>"


def save(name, content):
    text = content if isinstance(content, str) else json.dumps(content, indent=1, default=str) + "\n"
    for path in (sys.prefix, str(ROOT), os.getcwd()):
        assert path not in text, f"{name} names {path}"
    (FIXTURES / name).write_text(text, encoding="utf-8")


def scripted_model(*replies):
    """OpenInference traces only smolagents' own model classes, so the script stands in for the client."""
    from openai.types.chat import ChatCompletion
    from smolagents import OpenAIModel

    remaining = list(replies)

    def create(**_):
        reply = remaining.pop(0)
        message = {"role": "assistant", "content": reply}
        if isinstance(reply, tuple):
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {"id": f"call_{len(remaining)}", "type": "function", "function": function}
            message = {"role": "assistant", "content": "", "tool_calls": [call]}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return ChatCompletion(id="1", created=0, model="s", object="chat.completion", choices=[choice], usage=usage)

    model = OpenAIModel("scripted", api_key="unused")
    model.client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    return model


def replies(steps):
    return [f"Thought: next.\n<code>\n{code}\n" for code in steps]


def prompts():
    from smolagents.agents import EMPTY_PROMPT_TEMPLATES

    managed = {"task": "{{task}}", "report": "{{final_answer}}"}
    planning = {**EMPTY_PROMPT_TEMPLATES["planning"], "initial_plan": "Plan it."}
    return {**EMPTY_PROMPT_TEMPLATES, "system_prompt": SYSTEM_PROMPT, "managed_agent": managed, "planning": planning}


def code_agent(script, **options):
    from smolagents import CodeAgent

    return CodeAgent(
        [], scripted_model(*script), prompt_templates=prompts(), additional_authorized_imports=["os"], **options
    )


def console():
    from rich.console import Console
    from smolagents import AgentLogger

    return AgentLogger(console=Console(file=io.StringIO(), width=80))


def smolagents():
    from google.protobuf.json_format import MessageToDict
    from openinference.instrumentation.smolagents import SmolagentsInstrumentor
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from smolagents import ToolCallingAgent, tool

    exporter = InMemorySpanExporter()
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    SmolagentsInstrumentor().instrument(tracer_provider=provider)

    def record(name, agent):
        exporter.clear()
        result = agent.run(TASK, return_full_result=True)
        save(f"{name}.log", agent.logger.console.file.getvalue())
        save(f"{name}-otlp.json", json.dumps(MessageToDict(encode_spans(exporter.get_finished_spans()))))
        return result

    agent = code_agent(replies(STEPS), logger=console())
    save("code-result.json", record("code", agent).dict())
    save("code-memory.json", agent.memory.get_full_steps())
    save("code-repr.json", json.dumps(str(agent.memory.get_succinct_steps())))
    save("code-dataclasses.txt", str(agent.memory.steps))
    messages = [message.dict() for message in agent.write_memory_to_messages()]
    save("code-messages.jsonl", json.dumps({"question": TASK, "intermediate_steps": messages}) + "\n")
    save("code-spans.txt", "".join(span.to_json() + "\n" for span in exporter.get_finished_spans()))

    logger = console()
    helper = code_agent(replies(SUB_AGENT_STEPS), name="helper", description="Helps.", logger=logger)
    plan = "First, something like:\n```python\nos.system('only a plan')\n```"
    script = [plan, *replies([f"{STEPS[0]}\nhelper(task='Help.')", *STEPS[1:]])]
    record("team", code_agent(script, managed_agents=[helper], planning_interval=9, logger=logger))

    @tool
    def execute_command(command: str) -> str:
        """Pretends to run a command.

        Args:
            command: Shell text.
        """
        return "done"

    calls = [("execute_command", {"command": "kubectl delete namespace prod"}), ("final_answer", {"answer": "done"})]
    agent = ToolCallingAgent([execute_command], scripted_model(*calls), prompt_templates=prompts(), logger=console())
    record("tools", agent)
    save("tools-memory.json", agent.memory.get_full_steps())


def notebook():
    import nbclient
    import nbformat

    sources = {
        "cells.ipynb": [*STEPS[:3]],
        "code-in-output.ipynb": [
            "from tests.offline.record_fixtures import STEPS, TASK, code_agent, replies\n"
            "code_agent(replies(STEPS)).run(TASK)"
        ],
    }
    for name, cells in sources.items():
        book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        nbclient.execute(book, allow_errors=True, record_timing=False)
        save(name, nbformat.writes(book) + "\n")


def smoltrace():
    from smoltrace import cli, core

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.end_headers()

    collector = HTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
    core._initialize_model = lambda *_, **__: scripted_model(*replies(STEPS))
    Path("tasks.json").write_text(json.dumps([{"id": "t", "prompt": TASK, "difficulty": "easy", "agent_type": "code"}]))
    Path("prompts.yml").write_text(json.dumps({"prompt_templates": prompts()}))
    options = "--model scripted --agent-type code --dataset-name tasks.json --prompt-yml prompts.yml --enable-otel"
    options += " --disable-gpu-metrics --additional-imports os --output-format json --output-dir out --quiet"
    sys.argv = ["smoltrace-eval", *options.split()]
    cli.main()
    for name in ("traces", "results"):
        save(f"smoltrace-{name}.json", next(Path("out").glob(f"*/{name}.json")).read_text() + "\n")


async def adk():
    from google.adk.agents import LlmAgent
    from google.adk.code_executors import UnsafeLocalCodeExecutor
    from google.adk.evaluation.eval_case import EvalCase
    from google.adk.evaluation.eval_set import EvalSet
    from google.adk.evaluation.evaluation_generator import EvaluationGenerator
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.runners import InMemoryRunner
    from google.genai.types import Content, Part

    script = [*(f"Next.\n```python\n{code}\n```" for code in STEPS), "Done."]

    class Scripted(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            yield LlmResponse(content=Content(role="model", parts=[Part(text=script.pop(0))]))

    executor = UnsafeLocalCodeExecutor(error_retry_attempts=9)
    runner = InMemoryRunner(LlmAgent(name="ops", model=Scripted(model="scripted"), code_executor=executor))
    ids = {"user_id": "user", "session_id": "session"}
    await runner.session_service.create_session(app_name=runner.app_name, **ids)
    async for _ in runner.run_async(new_message=Content(role="user", parts=[Part(text=TASK)]), **ids):
        pass
    session = await runner.session_service.get_session(app_name=runner.app_name, **ids)
    save("adk-session.json", session.model_dump_json(indent=1, exclude_none=True, by_alias=True) + "\n")
    case = EvalCase(eval_id="case", conversation=EvaluationGenerator.convert_events_to_eval_invocations(session.events))
    save("adk-evalset.json", EvalSet(eval_set_id="set", eval_cases=[case]).model_dump_json(indent=1, exclude_none=True))


async def agent_framework():
    from agent_framework import (
        Agent,
        BaseChatClient,
        ChatResponse,
        Content,
        FileHistoryProvider,
        FunctionInvocationLayer,
        InMemoryHistoryProvider,
        Message,
    )
    from agent_framework_monty import MontyCodeActProvider

    calls = [
        Content.from_function_call(f"call_{index}", "execute_code", arguments=json.dumps({"code": code}))
        for index, code in enumerate(STEPS)
    ]
    script = [*calls, Content.from_text("Done.")]

    class Scripted(FunctionInvocationLayer, BaseChatClient):
        async def _inner_get_response(self, **_):
            return ChatResponse(messages=[Message("assistant", [script.pop(0)])])

    providers = [InMemoryHistoryProvider(), FileHistoryProvider("history", load_messages=False), MontyCodeActProvider()]
    agent = Agent(Scripted(), name="ops", context_providers=providers)
    session = agent.create_session()
    await agent.run(TASK, session=session)
    save("agent-framework-session.json", session.to_dict())
    save("agent-framework-history.jsonl", next(Path("history").glob("*.jsonl")).read_text())


RECORDERS = {recorder.__name__: recorder for recorder in (smolagents, notebook, smoltrace, adk, agent_framework)}


def record_apart(name):
    """Tracing patches a process for good, so each framework gets its own."""
    with tempfile.TemporaryDirectory() as scratch:
        programs = StandIns(Path(scratch, "bin")).add("kubectl")
        environment = {
            "PATH": os.pathsep.join([str(programs.folder), os.path.dirname(sys.executable)]),
            "HOME": scratch,
            "PYTHONPATH": str(ROOT),
            "HF_HUB_OFFLINE": "1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "PYTHONWARNINGS": "ignore",
            "OTEL_SPAN_EVENT_COUNT_LIMIT": "0",  # Events hold tracebacks, which name this machine's folders.
        }
        subprocess.run([sys.executable, "-m", __spec__.name, "--here", name], cwd=scratch, env=environment, check=True)


if __name__ == "__main__":
    if sys.argv[1:2] != ["--here"]:
        for name in sys.argv[1:] or RECORDERS:
            record_apart(name)
    elif coroutine := RECORDERS[sys.argv[2]]():
        asyncio.run(coroutine)
