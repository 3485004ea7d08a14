"""rota chat."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

from rota import Client, RotaError, Run
from rota.cli import conversing, wording
from rota.cli.arguments import Parser
from rota.cli.connection import leave_running
from rota.cli.exits import Exit
from rota.cli.inputs import TeamFile
from rota.cli.launching import apply_for_run, connect_for, note_applied
from rota.cli.output import note
from rota.client import api_path
from rota.records import AppliedTeam, Team, parse


def chat_options(parser: Parser) -> None:
    parser.add_argument("team", metavar="TEAM", help="a team's name, a template, or a team file")
    conversing.add_message_options(parser)


def chat(args: Namespace) -> Exit:
    if args.history:
        return conversing.print_history(args, api_path("teams", args.team, "chat"))
    message = conversing.only_message(args, "rota chat TEAM")
    with connect_for(args.team) as (client, file):
        if file is None:
            partner = _partner(client, _team(client, args.team))
        elif message is None:
            partner = _partner(client, _apply(client, file))
        else:  # One message takes the file along, so that a refusal leaves the team as it was.
            team = apply_for_run(client, file, dry_run=True)
            send = partial(_apply_and_send, client, team, file)
            partner = replace(_partner(client, team), send=send)
        try:
            return conversing.talk(client, partner, message, as_json=args.json)
        finally:
            if client.runs(status="running", limit=1):
                leave_running()  # Such as tasks that the team has put on its board.


def _apply(client: Client, file: TeamFile) -> Team:
    team = apply_for_run(client, file, dry_run=False)
    note_applied(client, team)
    for made in team.new_secrets:
        note(wording.new_secret(made))
    return team


def _apply_and_send(client: Client, team: AppliedTeam, file: TeamFile, message: str) -> Run:
    body = {"message": message, "teamFile": file.for_server()}
    run = parse(client.request("POST", api_path("teams", team.name, "chat"), body), Run)
    note_applied(client, team)
    return run


def _team(client: Client, reference: str) -> Team:
    try:
        return client.get_team(reference)
    except RotaError as error:
        if error.code != "NOT_FOUND" or all(t.name != reference for t in client.templates()):
            raise
    return client.create_from_template(reference, reference)


def _partner(client: Client, team: Team) -> conversing.Partner:
    names = [member.name for member in team.members]
    lead = next(member.name for member in team.members if member.is_lead)
    return conversing.Partner(
        send=lambda message: client.chat(team.id or team.name, message),
        history=lambda limit: client.chat_history(team.id or team.name, limit),
        greeting=[
            f"{team.name}: {', '.join(f'@{name}' for name in names)}",
            f"{lead} answers, unless you mention others or @all.",
        ],
        mentions=[*names, "all"],
    )
