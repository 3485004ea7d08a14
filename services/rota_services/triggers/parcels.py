"""What an event brings to its run, in the form in which it is kept while it waits."""

import json

import msgspec
from msgspec import Struct

from rota_services.files.thread_files import clashes
from rota_services.files.uploads import Upload
from rota_services.triggers import events
from rota_services.triggers.events import Event


class Extras(Struct):
    template: str | None = None  # The trigger's goal when the event came,
    values: dict[str, str] = {}  # and what its placeholders stood for.
    file: Upload | None = None


class Parcel(Struct):
    payload: str
    extras: Extras

    @property
    def size(self) -> int:
        file = self.extras.file
        return len(self.payload.encode()) + (len(file.data or b"") if file else 0)


def pack(event: Event, template: str | None, file: Upload | None) -> str:
    """Two lines of JSON."""
    extras = Extras(template, events.values_for(template or "", event), file)
    payload = json.dumps(event.payload, ensure_ascii=False)
    return f"{payload}\n{msgspec.json.encode(extras).decode()}"


def unpack(text: str) -> Parcel:
    payload, _, extras = text.partition("\n")
    return Parcel(payload, msgspec.json.decode(extras, type=Extras))


def files_of(parcels: list[Parcel]) -> list[Upload]:
    """A file that changed twice comes once, as it last was. `a/b` also replaces an earlier `a`."""
    changed: dict[str, Upload] = {}
    for file in filter(None, (parcel.extras.file for parcel in parcels)):
        changed = {name: kept for name, kept in changed.items() if not clashes(name, file.name)}
        changed[file.name] = file
    payloads = (Upload(name, parcel.payload) for name, parcel in _named(parcels).items())
    return [*payloads, *changed.values()]


def shared_goal(parcels: list[Parcel]) -> str:
    """Each template once, however many events fill it."""
    fillings: dict[str, dict[str, dict[str, str]]] = {}
    for name, parcel in _named(parcels).items():
        if template := parcel.extras.template:
            fillings.setdefault(template, {})[name] = parcel.extras.values
    return "\n\n".join(events.fill_for_all(*each) for each in fillings.items())


def _named(parcels: list[Parcel]) -> dict[str, Parcel]:
    if len(parcels) == 1:
        return {"payload.json": parcels[0]}
    return {f"payload-{number}.json": parcel for number, parcel in enumerate(parcels, 1)}
