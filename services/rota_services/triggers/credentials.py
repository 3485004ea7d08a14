"""A hook's secrets: given, made here, or named as a variable of the API server's."""

import re
import secrets
import string

from rota_services import receipts
from rota_services.actors import Actor
from rota_services.db.schema.triggers import Trigger
from rota_services.db.tx import Tx
from rota_services.errors import Conflict, Invalid
from rota_services.secrets_at_rest import seal, unseal
from rota_services.teams import references
from rota_services.triggers.spec import SECRET_KEYS, Source

MASK = "********"
NO_SECRET_YET = "It has no secret yet. `rota apply` makes one and shows it, as does saving it."
_LETTERS = string.ascii_letters + string.digits
_MADE_LENGTHS = {"secret": 43, "token": 32, "encoding_aes_key": 43}  # WeCom sets the last two.
_AES_KEY = re.compile(r"[A-Za-z0-9+/]{43}")


def with_references_kept(trigger: Trigger, source: Source) -> Source:
    """For an edit. A team file, in contrast, gives up a reference by leaving it out."""
    left_out = (key for key, value in source.secrets().items() if value is None)
    return source.model_copy(update={key: trigger.config.get(key) for key in left_out})


def store(actor: Actor, trigger: Trigger, source: Source) -> None:
    """One that is masked or left out stays as it was."""
    sealed = {}
    for key, value in source.secrets().items():
        if value and references.is_reference(value):
            if mistake := references.mistake_in(key, value):
                raise Invalid(f"{mistake}.")
            if value != trigger.config.get(key):
                actor.require_operator()
            _check(key, _variable(value))
        elif value in (None, MASK) and key in trigger.secrets:
            sealed[key] = trigger.secrets[key]
        elif value == MASK:
            raise Invalid(f"The {key} is a mask, and this trigger has no secret behind it.")
        elif value:
            _check(key, value)
            sealed[key] = seal(value.encode())
    trigger.secrets = sealed


def missing(trigger: Trigger) -> list[str]:
    given = (*trigger.secrets, *trigger.config)
    return [key for key in SECRET_KEYS.get(trigger.kind, ()) if key not in given]


def make_missing(tx: Tx, trigger: Trigger) -> dict[str, str]:
    """Only for a caller that will show them."""
    made = {
        key: "".join(secrets.choice(_LETTERS) for _ in range(_MADE_LENGTHS[key]))
        for key in missing(trigger)
    }
    if made:
        receipts.keep_secret(tx)
        trigger.secrets = trigger.secrets | {key: seal(made[key].encode()) for key in made}
        trigger.error = None
    return made


def reveal(trigger: Trigger, key: str) -> str:
    if key in missing(trigger):
        raise Conflict(NO_SECRET_YET)
    sealed = trigger.secrets.get(key)
    return unseal(sealed).decode() if sealed else _variable(trigger.config[key])


def _variable(reference: str) -> str:
    return references.look_up(reference, "the API server")


def _check(key: str, value: str) -> None:
    if key == "encoding_aes_key" and not _AES_KEY.fullmatch(value):
        raise Invalid("WeCom's EncodingAESKey has 43 letters and digits.")
