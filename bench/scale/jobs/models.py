"""What a long turn costs on each further API of a provider, with compaction, and with advisors."""

from functools import partial

from bench import rig
from bench.scale.jobs.runs import ROOMY, reads_of
from bench.scale.stage import REPLY, Job, Stage, Uses
from rota.testing import Call, Say, UseTools, speaker
from tests.files.support import team_with_files, write
from tests.support.teams import apply, in_order


def _team_on(stage: Stage, path: str = "/v1", **options: object) -> str:
    policy, model = stage.client.policy, stage.model
    policy.change(addresses=["127.0.0.1"])
    policy.set_provider("house", base_url=model.url + path, api_key=model.key, options=options)
    return team_with_files(stage.client, model="house:test", budget=ROOMY)


def tool_calls(stage: Stage, count: int, api: str, path: str) -> Uses:
    writes = (write(f"{n}.md", REPLY) for n in range(count))
    return reads_of(stage, stage.call_tools(_team_on(stage, path, api=api), writes, ".md"))


def compaction(stage: Stage, count: int) -> Uses:
    """Its context holds about ten of the calls."""
    lead = in_order(*(UseTools(write(f"{n}.md", REPLY * 2)) for n in range(count)), Say(REPLY))

    def answer(call: Call) -> Say | UseTools:
        return lead(call) if speaker(call) else Say(REPLY)

    stage.model.script = answer
    run = stage.finish(stage.client.start(_team_on(stage, context_tokens=8000), "Write it up."))
    if not any(speaker(call) is None for call in stage.calls()):
        raise rig.Failed("nothing was compacted")
    return reads_of(stage, run)


def advisors(stage: Stage, messages: int) -> Uses:
    """Three are asked about each message of a chat."""
    stage.model.script = lambda call: Say(REPLY)
    team = apply(stage.client, {"name": "lead", "advisors": [f"openai:wise{n}" for n in range(3)]})
    last = [stage.finish(stage.client.chat(team, f"And {n}?")) for n in range(messages)][-1]
    if (made := len(stage.calls())) != 4 * messages:
        raise rig.Failed(f"{messages} messages made {made} calls")
    return reads_of(stage, last)


JOBS = {
    **{
        api: Job(
            f"tool calls in a turn, on the {api} API", 10, partial(tool_calls, api=api, path=path)
        )
        for api, path in (("anthropic", ""), ("responses", "/v1"), ("ollama", ""))
    },
    "compaction": Job("tool calls in a turn that is compacted", 20, compaction),
    "advisors": Job("messages with advisors", 5, advisors),
}
