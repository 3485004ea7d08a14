"""What the sections of a team file are made of."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from rota_services.agents.places import LONGEST_MACHINE, MACHINE_PATTERN
from rota_services.outputs import checked_schema
from rota_services.text import storable

RESERVED_NAMES = ("user", "system", "all", "everyone")

Storable = BeforeValidator(lambda value: storable(value) if isinstance(value, str) else value)
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]
Machine = Annotated[str, Field(pattern=MACHINE_PATTERN, max_length=LONGEST_MACHINE)]
ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+:\S+$", max_length=200), Storable]
Text = Annotated[str, Field(max_length=100_000), Storable]
HostPath = Annotated[str, Field(min_length=1, max_length=2000), Storable]
OutputSchema = Annotated[dict[str, Any], AfterValidator(checked_schema)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)
