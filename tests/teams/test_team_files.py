import json
import re
from decimal import Decimal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from rota_services.errors import Invalid, NotFound
from rota_services.teams.files import parse_team
from rota_services.teams.spec import TeamSpec
from rota_services.teams.templates import starter, template_source, templates

TEAM = """\
name: brief
budget: {usd: 2, tokens: 5000}
members:
  - name: editor
    role: Plans
  - name: scout
    model: openai:house
    max_tokens: 2000
    delegates_to: [editor]
tasks:
  - key: scan
    owner: scout
    brief: List launches
  - key: check
    owner: editor
    brief: Check them
    after: [scan]
    priority: high
"""


def edited(old, new):
    assert TEAM.count(old) == 1
    return TEAM.replace(old, new)


def parse(source):
    return parse_team(source, "team.yaml")


def refusal(source):
    with pytest.raises(Invalid) as raised:
        parse(source)
    (line,) = str(raised.value).splitlines()
    return line


def test_a_file_gives_the_team_that_plain_yaml_describes():
    assert parse(TEAM) == TeamSpec.model_validate(yaml.safe_load(TEAM))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name: brief", "\ufeff---\nname: brief"),
        ("name: brief", "name: ' brief '"),
        ("high\n", "high\n---\n"),
        ("high\n", "HIGH\n  -\n"),
        ("role: Plans", "role:\tPlans\t"),
        ("role: Plans", "role: Plans\n    instructions:\n    model: null\n    asks: Yes"),
        ("[scan]", "scan"),
        ("[scan]", "SCAN, scan"),
        ("[editor]", "Editor"),
        ("owner: scout", "owner: Scout"),
        ("usd: 2", "usd: $2"),
        ("usd: 2", "usd: 2.00 USD"),
        ("tokens: 5000", "tokens: 5_000"),
        ("2000", "2,000"),
        ("2000", "'2e3'"),
    ],
)
def test_other_ways_to_type_it_give_the_same_team(old, new):
    assert parse(edited(old, new)) == parse(TEAM)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_change_neither_text_nor_line_numbers(ending):
    source = template_source("code-review")
    assert parse(source.replace("\n", ending)) == parse(source)
    assert refusal(edited("role", "rol").replace("\n", ending)).startswith("team.yaml:5:")


@pytest.mark.parametrize("text", ["no", "2024", "007", "1.10", "2024-01-02", "12:30", "=", "none"])
def test_text_that_looks_like_something_else_stays_text(text):
    team = parse(edited("Plans", text).replace("name: brief", f"name: {text}"))
    assert (team.name, team.lead.role) == (text, text)


def test_json_is_read_with_its_tabs_and_escapes():
    team = yaml.safe_load(TEAM) | {"goal": "\U0001f950 \\ud83d \ud83d \0"}
    read = parse(json.dumps(team, indent="\t"))
    assert read.goal == "\U0001f950 \\ud83d \ufffd \ufffd"
    assert read.tasks == parse(TEAM).tasks


def test_money_is_exact():
    team = parse(TEAM + 'prices:\n  "openai:house": {input: $0.1, output: 0.30000000000000001}')
    price = team.prices["openai:house"]
    assert (price.input, price.output) == (Decimal("0.1"), Decimal("0.30000000000000001"))


def test_anchors_and_merges_share_settings():
    team = parse("name: t\nmembers:\n- &base {name: a, max_tokens: 7}\n- {<<: *base, name: b}")
    assert [(member.name, member.max_tokens) for member in team.members] == [("a", 7), ("b", 7)]


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("role:", "rol:", 5, "unknown key 'rol'; did you mean 'role'?"),
        ("role: Plans", "instrucions:", 5, "did you mean 'instructions'?"),
        ("max_tokens", "maxTokens", 8, "did you mean 'max_tokens'?"),
        ("after:", "depends_on:", 17, "did you mean 'after'?"),
        ("usd: 2", "euro: 2", 2, "use one of: per_day, per_month, usd, tokens"),
        ("usd: 2", "usd:2", 2, "space after the colon"),
        ("usd: 2", "usd: 2,50", 2, "a comma ends a value"),
        ("usd: 2", "usd: 0", 2, "usd cannot be 0; make it more than 0"),
        ("usd: 2", "usd: .inf", 2, "write a plain number"),
        ("usd: 2", "usd: 1e-99999", 2, "write a plain number"),
        ("2000", "2.000", 8, "write a plain number, such as 2000"),
        ("2000", "2.5", 8, "write a whole number"),
        ("role: Plans", "lead: maybe", 5, "write true or false"),
        ("high", "urgent", 18, "write low or normal or high or critical"),
        ("role: Plans", "role: Plans\n    role: Writes", 6, "'role' is already set on line 5"),
        ("name: scout", "name: Editor", 6, "two members have the name 'editor'"),
        ("key: check", "key: scan", 14, "two tasks have the key 'scan'"),
        ("name: scout", "name: User", 6, "'User' is reserved"),
        ("name: scout", "name: the scout", 6, "'the scout' is not a name"),
        ("Plans\n  -", "Plans\n    lead: on\n  - lead: on\n   ", 7, "both editor and scout"),
        ("owner: scout", "owner: scuot", 12, "not one of the members; did you mean 'scout'?"),
        ("owner: scout", "owner: qa", 12, "use one of: editor, scout"),
        ("[scan]", "\n    - scan\n    - scam", 19, "not one of the tasks; did you mean 'scan'?"),
        ("[editor]", "[editors]", 9, "did you mean 'editor'?"),
        ("[editor]", "none", 9, "for none, write []"),
        ("[scan]", "[Check]", 17, "'check' waits for itself"),
        ("launches", "launches\n    after: check", 14, "(scan after check after scan)"),
        ("openai:house", "gpt-4o", 7, "'gpt-4o' is not a model; write provider:name"),
        ("high\n", "high\nprices:\n  house: {input: 1, output: 1}", 20, "'house' is not a model"),
        ("List launches", "", 13, "brief is missing or blank"),
        ("List launches", "{goal}", 13, "put text in quotes"),
        ("List launches", "{goal} in short", 13, "put the whole value in quotes"),
        ("List launches", "List: launches", 13, "put the whole value in quotes"),
        ("List launches", "!urgent List", 13, "YAML tag"),
        ("List launches", "*all of them", 13, "alias with no anchor"),
        ("List launches", '"List launches', 13, "close the quote"),
        ("List launches", '"\\ud83d"', 13, "write the character itself"),
        ("List launches", "List\0", 13, "U+0000 is not a text character"),
        ("List launches", "List\ud83d", 13, "U+D83D is not a text character"),
        ("    role", "\trole", 5, "a tab; use spaces"),
        ("    role", "\xa0\xa0\xa0\xa0role", 5, "U+00A0; use spaces"),
        ("    role", "   role", 5, "check the indentation"),
        ("name: brief", "```yaml\nname: brief", 1, "Markdown fence"),
        ("name: brief", "name: |\n  two\n  lines", 1, "write one line"),
        ("- name: editor\n    role: Plans", "- editor", 4, "write `name: ...`"),
        ("high\n", "high\n---\nname: second", 20, "a second document"),
    ],
)
def test_a_mistake_gets_its_line_and_what_to_do(old, new, line, says):
    message = refusal(edited(old, new))
    assert message.startswith(f"team.yaml:{line}: ")
    assert says in message


@pytest.mark.parametrize(
    ("source", "says"),
    [
        pytest.param("# nothing\n", "rota init", id="empty"),
        pytest.param("name: t\nmembers: []", "members is empty", id="no members"),
        pytest.param("#" * 5_000_001, "over 5,000,000 characters", id="long"),
        pytest.param("[" * 1_000_000, "check the brackets", id="deep brackets"),
        pytest.param("- " * 500, "nested over 20 deep", id="deep lists"),
        pytest.param("members: &a [*a]", "alias with no anchor", id="holds itself"),
        pytest.param(
            "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60)),
            "use fewer aliases",
            id="doubling aliases",
        ),
    ],
)
def test_empty_and_outsize_files_are_refused(source, says):
    assert says in refusal(source)


def test_the_longest_plan_is_read_and_its_cycle_is_named_briefly():
    def chain(first_after):
        later = "".join(
            f"- {{key: t{n + 1}, owner: a, brief: b, after: t{n}}}\n" for n in range(9_999)
        )
        first = f"- {{key: t0, owner: a, brief: b, after: {first_after}}}\n"
        return "name: t\nmembers: [{name: a}]\ntasks:\n" + first + later

    assert parse(chain("[]")).tasks[9_999].after == ["t9998"]
    message = refusal(chain("t9999"))
    assert "(t0 after t9999 after t9998" in message
    assert len(message) < 250


@settings(deadline=None, max_examples=300)
@given(
    st.integers(0, len(TEAM)),
    st.integers(0, 12),
    st.text(":-{}[],&*!|>'\"#%\\\t\n\r ~<?$.e09aU\0\u2028\ufeff", max_size=8),
)
def test_any_slip_gives_a_team_that_survives_storage_or_one_line(start, length, typed):
    try:
        team = parse(TEAM[:start] + typed + TEAM[start + length :])
    except Invalid as error:
        (line,) = str(error).splitlines()
        assert re.fullmatch(r"team\.yaml:\d+: .+; .+", line)
    else:
        assert TeamSpec.model_validate_json(team.model_dump_json()) == team


def test_a_team_built_in_code_is_checked_and_made_storable_too():
    members = [{"name": "Ann", "role": "a\0\ud83d"}]
    task = {"key": "k", "owner": "ann", "brief": "b"}
    team = TeamSpec(name="t", members=members, tasks=[task])
    assert (team.tasks[0].owner, team.lead.role) == ("Ann", "a\ufffd\ufffd")
    with pytest.raises(ValidationError, match="waits for itself"):
        TeamSpec(name="t", members=members, tasks=[task | {"after": ["k"]}])


@pytest.mark.parametrize(
    ("name", "lead", "members", "tasks", "last_after"),
    [
        ("code-review", "lead-reviewer", 5, 5, 4),
        ("research-paper", "pi", 5, 5, 2),
        ("software-dev", "lead", 4, 4, 2),
        ("strategy-room", "moderator", 4, 4, 3),
    ],
)
def test_built_in_teams_keep_their_shape(name, lead, members, tasks, last_after):
    team = templates()[name]
    assert (team.name, team.lead.name, team.lead.role) == (name, lead, "leader")
    assert (len(team.members), len(team.tasks)) == (members, tasks)
    assert len(team.tasks[-1].after) == last_after


def test_an_unknown_template_names_the_nearest():
    with pytest.raises(NotFound, match="did you mean 'strategy-room'"):
        template_source("strategy_room")


def test_the_starter_is_valid_as_it_is_and_with_its_options_switched_on():
    assert parse(starter()).model is None
    team = parse(re.sub(r"# (model|budget|review):", r"\1:", starter()))
    assert team.model and team.budget.per_day and team.tasks[-1].review


@pytest.mark.parametrize("given", ["a-token", "${1x}", "ann:${TOKEN}"])
def test_a_repositorys_credentials_must_name_a_variable(given):
    repo = f"repo: {{url: 'https://forge.invalid/a.git', credentials: '{given}'}}"
    said = refusal(f"name: t\nmembers: [{{name: lead}}]\n{repo}")
    assert "credentials must name a variable" in said and given not in said
