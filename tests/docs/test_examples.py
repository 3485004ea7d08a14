"""The manual's examples work. The guides and testing.md are also run by tests of their own."""

import ast
import asyncio
import re
import shlex
from itertools import groupby

import pytest

from docs.generate.commands import parsers
from rota.testing import Say
from rota_services.errors import Invalid
from rota_services.teams.spec import TeamSpec
from rota_services.teams.templates import read_team
from tests.docs.manual import PAGES, ROOT, blocks, name, prose

WRITTEN = [page for page in PAGES if page.name != "commands.md"]
_TAKE_IT_AS_A_NAME = {"helm", "kubectl", "python"}
_STAND_FOR_IDS = {"ID", "RUN", "GATE"}
VERDICT = '{"score": 4, "reason": "Sound"}'


@pytest.fixture(scope="module")
def command_of():
    """Gives the parser that a line's first words name, and the words after them."""
    known = {tuple(parser.prog.split()): parser for parser in parsers()}
    known["rota", "team"] = known["rota", "team", "list"]

    def find(words):
        named = max((it for it in known if tuple(words[: len(it)]) == it), key=len, default=None)
        if named is None:
            raise Invalid("There is no such command.")
        return known[named], words[len(named) :]

    return find


def assert_all_pass(examples, check):
    mistakes = []
    for page, example in examples:
        try:
            check(example)
        except Invalid as error:
            mistakes.append(f"{name(page)}: {example}: {error}")
    assert not mistakes, "\n".join(mistakes)


def rota_commands(script):
    """The words of each, up to a pipe, a redirection or the line's end."""
    script = re.sub(r"\\\n", " ", script).replace('"$(', " ( ").replace(')"', " ) ")
    for line in re.findall(r"(?m)^(?:[^#\n]*[ (])?rota .*", script):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for _, group in groupby(lexer, lambda word: bool(re.fullmatch(r"[();<>|&]+", word))):
            words = list(group)
            if "rota" in words and _TAKE_IT_AS_A_NAME.isdisjoint(words):
                yield words[words.index("rota") :]


def test_every_team_file_is_valid():
    def keys(text):
        return set(re.findall(r"(?m)^(\w+):", text))

    def validate(text):
        """An excerpt is given the keys that it leaves out."""
        required = {"name": "name: excerpt\n", "members": "members: [{name: lead}]\n"}
        added = "".join(line for key, line in required.items() if key not in keys(text))
        read_team(text + added, "team.yaml")

    files = [(page, text) for page in PAGES for text in blocks(page, "yaml")]
    teams = [(page, text) for page, text in files if keys(text) & TeamSpec.model_fields.keys()]
    assert len(teams) > 10
    assert_all_pass(teams, validate)

    (template,) = blocks(ROOT / "docs/from/aleph.md", "toml")
    assert read_team(template, "article.toml").tasks


def test_every_command_line_parses(command_of):
    def parse(words):
        parser, rest = command_of(words)
        parser.read(["3f9a" if word in _STAND_FOR_IDS else word for word in rest])

    lines = [
        (page, words)
        for page in WRITTEN
        for script in blocks(page, "sh", "console", "")
        for words in rota_commands(script)
    ]
    assert len(lines) > 60
    assert_all_pass(lines, parse)


def test_every_command_and_option_that_the_text_names_exists(command_of):
    def look_up(words):
        parser, rest = command_of(words)
        for option in re.findall(r"(?<![\w-])--[a-z-]+", " ".join(rest)):
            if option != "--help" and option not in parser._option_string_actions:
                raise Invalid(f"There is no option {option}.")

    spans = [(page, span) for page in WRITTEN for span in re.findall(r"`([^`]*)`", prose(page))]
    named = [(page, span.split()) for page, span in spans if re.match(r"rota\s+[a-z]", span)]
    assert len(named) > 100
    assert_all_pass(named, look_up)


def test_the_python_examples_run(stack, scripted_rota, monkeypatch, capsys):
    def run(page, **names):
        for source in blocks(ROOT / page, "python"):
            source = source.replace("http://127.0.0.1:7682", stack.url)
            code = compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if waiting := eval(code, names):
                asyncio.run(waiting)
        return names

    for variable, value in stack.env.items():
        monkeypatch.setenv(variable, value)
    scripted_rota.model.script = lambda call: Say(VERDICT)
    (team,) = blocks(ROOT / "README.md", "yaml")
    scripted_rota.client.apply(f"{team}model: openai:gpt-5\n")

    run("README.md")
    assert f"run.ended {VERDICT}" in capsys.readouterr().out
    assert run("docs/reference/client.md")["review"].score == 4
    capsys.readouterr()
    run("docs/reference/integrations.md", ROTA_TOKEN=stack.token)["client"].close()
    assert capsys.readouterr().out == f"{VERDICT}\n"
