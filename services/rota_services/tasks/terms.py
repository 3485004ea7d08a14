"""The keys of a task's metadata that steer how it is run."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from rota_services.ceilings import LONGEST_TASK_SECONDS
from rota_services.db.schema.board import Reviewer, Task, Terms
from rota_services.db.schema.work import Run
from rota_services.errors import Invalid
from rota_services.mismatches import explained
from rota_services.outputs import usable_schema

DEFAULT_RETRIES = 2
_LARGEST_METADATA = 64 * 1024


class _Keys(Struct):
    max_retries: Annotated[int, Meta(ge=0, le=20)] = DEFAULT_RETRIES
    timeout_secs: Annotated[float, Meta(gt=0, le=LONGEST_TASK_SECONDS)] | None = None
    lead_review_required: bool = False
    user_review_required: bool = False
    acceptance_criteria: str | list[str] | None = None
    require_grounding: bool = False
    output_schema: dict[str, Any] | None = None


def patched(
    metadata: dict[str, Any], terms: Terms, patch: dict[str, Any]
) -> tuple[dict[str, Any], Terms]:
    """Merge key by key, where null deletes. Terms that the patch does not name stay as they are."""
    merged = {key: value for key, value in (metadata | patch).items() if value is not None}
    if len(msgspec.json.encode(merged)) > _LARGEST_METADATA:
        raise Invalid(f"A task's metadata may have {_LARGEST_METADATA // 1024} KB at most.")
    try:
        keys = msgspec.convert(merged, _Keys, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(explained(error, "metadata.")) from None
    if patch.get("output_schema") is not None:
        usable_schema(patch["output_schema"])
    lead = Reviewer.LEAD if keys.lead_review_required else None
    review = Reviewer.USER if keys.user_review_required else lead
    criteria = keys.acceptance_criteria
    steered: dict[str, dict[str, Any]] = {
        "max_retries": {"retries": keys.max_retries},
        "timeout_secs": {"timeout_seconds": keys.timeout_secs},
        # A review that a team file gives to a person is not the lead's flag to lift.
        "lead_review_required": {} if terms.review is Reviewer.USER else {"review": review},
        "user_review_required": {"review": review},
        "acceptance_criteria": {
            "criteria": "; ".join(criteria) if isinstance(criteria, list) else criteria
        },
        "output_schema": {"output_schema": keys.output_schema},
        "require_grounding": {"needs_evidence": keys.require_grounding},
    }
    for key in patch.keys() & steered.keys():
        terms = msgspec.structs.replace(terms, **steered[key])
    return merged, terms


def schemas_of(task: Task, run: Run) -> list[dict[str, Any]]:
    """Those that its result must fit."""
    schemas = (task.terms.output_schema, run.output_schema if task.concludes_run else None)
    return [schema for schema in schemas if schema is not None]
