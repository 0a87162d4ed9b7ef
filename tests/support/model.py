"""A smolagents model that follows a script."""

from smolagents import ChatMessage, ChatMessageStreamDelta, CodeAgent, Model
from smolagents.memory import ActionStep
from smolagents.models import ChatMessageToolCall, ChatMessageToolCallFunction
from smolagents.monitoring import LogLevel


class ScriptedModel(Model):
    """Each reply is code, a `(tool name, arguments)` pair, or a list of such pairs. `prompts` is what it was sent."""

    def __init__(self, *replies):
        super().__init__(model_id="scripted")
        self.replies = list(replies)
        self.prompts = []

    def generate(self, messages, **_):
        self.prompts.append("\n".join(part.get("text", "") for message in messages for part in message.content))
        reply = self.replies.pop(0)
        if isinstance(reply, str):
            return ChatMessage(role="assistant", content=f"Thought: next step.\n<code>\n{reply}\n</code>")
        calls = [
            ChatMessageToolCall(ChatMessageToolCallFunction(arguments, name), f"call_{index}", "function")
            for index, (name, arguments) in enumerate(reply if isinstance(reply, list) else [reply])
        ]
        return ChatMessage(role="assistant", content="", tool_calls=calls)

    def generate_stream(self, messages, **_):
        for line in self.generate(messages).content.splitlines(keepends=True):
            yield ChatMessageStreamDelta(content=line)


def code_agent(*steps, tools=(), **options):
    """A quiet CodeAgent that takes these steps."""
    return CodeAgent(list(tools), ScriptedModel(*steps), verbosity_level=LogLevel.OFF, **options)


def errors(agent):
    """The error of each step that the agent took, as text, or None."""
    return [step.error and str(step.error) for step in agent.memory.steps if isinstance(step, ActionStep)]
