"""Stands in for one guest as a node: gives it its turns, and records what it reports."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

from rota_api.backend import backend
from rota_services.files import contents, kinds, thread_files
from rota_services.guests import frames, hosting
from rota_services.models.calls import Stored
from rota_services.signals import Delta
from rota_services.text import storable

_MOST_SPOKEN = 2**21  # Characters that are shown live in one step.


@dataclass
class _Prompt:
    thread_id: str
    run_id: str
    member: str
    step: int
    spoken: int = 0
    upload: IO[bytes] | None = None
    uploaded: int = 0
    files: dict[str, Stored] = field(default_factory=dict)


class Relay:
    """One greenlet at a time may use it. `Invalid` means that the guest must be dropped."""

    def __init__(self, guest_id: str, send: Callable[[frames.FromHost], None]) -> None:
        self._id, self._send, self._do = guest_id, send, backend().database.do
        self._prompts: dict[str, _Prompt] = {}

    def begin(self) -> None:
        owed = self._do(hosting.owed, self._id)
        orders = [self._do(hosting.look, self._id, *turn) for turn in owed]
        self._send(frames.Welcome(wanted=[order.key for order in orders if order]))
        for order in orders:
            self._give(order)

    def look(self, thread_id: str, turn_id: str) -> None:
        self._give(self._do(hosting.look, self._id, thread_id, turn_id))

    def knows(self, turn_id: str) -> bool:
        """This alone may be asked at any time."""
        return any(hosting.turn_of(key) == turn_id for key in self._prompts)

    def receive(self, frame: frames.FromGuest) -> None:
        prompt = self._prompts.get(frame.key)
        if prompt is None:  # It was stored over an earlier connection, or was never this guest's.
            if isinstance(frame, frames.Outcome):
                self._send(frames.Done(key=frame.key))
        elif isinstance(frame, frames.Words):
            self._speak(prompt, frame)
        elif isinstance(frame, frames.Part):
            self._keep(prompt, frame)
        elif isinstance(frame, frames.Progress):
            self._give(self._do(hosting.note, self._id, prompt.thread_id, frame))
        elif isinstance(frame, frames.Call):
            answer, step = self._do(hosting.call, self._id, prompt.thread_id, frame, prompt.files)
            if answer:
                prompt.step, prompt.spoken, prompt.files, prompt.uploaded = step, 0, {}, 0
                self._send(answer)
        else:
            following = self._do(hosting.finish, self._id, prompt.thread_id, frame)
            del self._prompts[frame.key]
            self._send(frames.Done(key=frame.key))
            self._give(following)

    def _give(self, order: hosting.Order) -> None:
        if order is None:
            return
        self._send(order)
        if order.key not in self._prompts and (turn := self._do(hosting.look_up_turn, order.key)):
            step = hosting.step_of(order.key)
            self._prompts[order.key] = _Prompt(turn.thread_id, turn.run_id, turn.member, step)

    def _speak(self, prompt: _Prompt, frame: frames.Words) -> None:
        text, turn_id = storable(frame.text), hosting.turn_of(frame.key)
        if prompt.spoken + len(text) > _MOST_SPOKEN:
            return
        where = (prompt.thread_id, prompt.run_id, turn_id, prompt.member, prompt.step)
        backend().publisher.speak(Delta(*where, prompt.spoken, text))
        prompt.spoken += len(text)

    def _keep(self, prompt: _Prompt, part: frames.Part) -> None:
        prompt.uploaded += len(part.data)
        hosting.check_delivery(prompt.uploaded, len(prompt.files))
        file = prompt.upload = prompt.upload or tempfile.TemporaryFile()  # noqa: SIM115
        file.write(part.data)
        if part.last:
            name, prompt.upload = thread_files.checked_path(storable(part.name)), None
            with file:
                file.seek(0)
                media_type = kinds.media_type_of(name)
                prompt.files[name] = contents.save(
                    backend().database, prompt.thread_id, file, media_type
                )
