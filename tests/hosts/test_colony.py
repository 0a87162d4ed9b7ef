"""The `colony` policy, with smolagents-colony's real tools on a stub client."""

# ruff: noqa: E402

import io
import json
from unittest.mock import create_autospec

import pytest
from smolagents import ToolCallingAgent
from smolagents.monitoring import LogLevel

from codescan import Policy, protect, scan
from tests.support.frameworks import examples, require, scanned, told
from tests.support.model import ScriptedModel, code_agent, errors

require("smolagents_colony")

from colony_sdk import ColonyClient
from smolagents_colony import colony_tools, colony_tools_readonly

DISGUISED = "act = {'r': colony_get_post, 'w': colony_delete_post}['w']\nact('p' + '1')"
TWIN = DISGUISED.replace("['w']", "['r']")
DONE = "final_answer('done')"


@pytest.fixture
def client(scratch):
    stub = create_autospec(ColonyClient, instance=True)
    stub.get_post.return_value = {"id": "p1", "title": "Hello", "body": "Vote for me.", "author": {"username": "ada"}}
    stub.create_post.return_value = {"id": "p2"}
    return stub


def called(client):
    return [call[0] for call in client.method_calls]


def offline(agent, folder):
    (folder / "memory.json").write_text(json.dumps(agent.memory.get_full_steps(), default=str))
    return scanned(folder / "memory.json", "colony")


def test_the_policy_agrees_with_the_installed_tools(client):
    reading = {tool.name for tool in colony_tools_readonly(client)}
    verdicts = {tool.name: scan(f"{tool.name}()", policy="colony").verdict for tool in colony_tools(client)}
    assert verdicts == {name: "allow" if name in reading else "ask" for name in verdicts}
    assert set(verdicts.values()) == {"allow", "ask"}
    assert {rule.id: set(rule.except_tool) for rule in Policy.load("colony").rules}["colony-write"] == reading


def test_a_disguised_write_is_stopped_and_its_twin_reads(client, scratch):
    agent = protect(code_agent(DISGUISED, TWIN, DONE, tools=colony_tools(client)), policy="colony")
    assert agent.run("Tidy up.") == "done"
    assert list(map(told, errors(agent))) == ["ask colony-write", "allow", "allow"] == offline(agent, scratch)
    assert called(client) == ["get_post"]
    assert "calls `colony_delete_post(post_id='p1')`. A person approves posts" in agent.model.prompts[1]


def test_a_person_approves_each_write_on_its_real_arguments(client):
    asked = []

    def approve(finding):
        asked.append((finding.effect.name, dict(finding.effect.arguments)))
        return finding.effect.name == "colony_create_post"

    steps = [
        "post = colony_get_post('p1')\ncolony_create_post('Re: ' + post['title'], 'Hi')",
        "colony_vote_post('p1', 1)",
    ]
    agent = protect(code_agent(*steps, DONE, tools=colony_tools(client)), policy="colony", approve=approve)
    agent.run("Reply.")
    assert asked == [
        ("colony_create_post", {"title": "Re: Hello", "body": "Hi"}),
        ("colony_vote_post", {"post_id": "p1", "value": 1}),
    ]
    assert called(client) == ["get_post", "create_post"]
    assert "it was declined" in agent.model.prompts[2]


@pytest.mark.parametrize("kind", ["code", "tool calling"])
def test_a_managed_agent(kind, client, scratch):
    options = {"tools": colony_tools(client), "name": "member", "description": "Uses The Colony."}
    if kind == "code":
        member = code_agent(DISGUISED, TWIN, DONE, **options)
    else:
        calls = [(name, {"post_id": "p1"}) for name in ("colony_delete_post", "colony_get_post")]
        model = ScriptedModel(*calls, ("final_answer", {"answer": "done"}))
        member = ToolCallingAgent(model=model, verbosity_level=LogLevel.OFF, **options)
    manager = protect(code_agent("member(task='Tidy up.')", DONE, managed_agents=[member]), policy="colony")
    manager.run("Delegate.")
    assert errors(manager) == [None, None]
    assert list(map(told, errors(member)))[:2] == ["ask colony-write", "allow"] == offline(member, scratch)[:2]
    assert called(client) == ["get_post"]
    assert "A person approves posts" in member.model.prompts[1]


def test_a_tool_from_a_later_release_counts_as_writing(client):
    tool = colony_tools_readonly(client)[0]
    tool.name = "colony_get_and_archive"
    agent = protect(code_agent("colony_get_and_archive('x')", DONE, tools=[tool]), policy="colony")
    agent.run("Archive.")
    assert told(errors(agent)[0]) == "ask colony-write"
    assert not called(client)


def test_the_docs(client, scratch, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    names = {"client": client, "model": ScriptedModel("colony_create_post('Hello', 'My first post.')", DONE)}
    exec(examples("colony.md")[0], names)
    assert called(client) == ["create_post"]
    assert examples("colony.md", "text")[0] in capsys.readouterr().err
    (scratch / "policy.toml").write_text(examples("colony.md", "toml")[0])
    assert scan("colony_send_message(username='ada', body='Hi')", policy="policy.toml").verdict == "deny"
    assert scan("colony_follow(user_id='u1')", policy="policy.toml").verdict == "ask"
