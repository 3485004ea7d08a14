"""Notices a large cut by an Ollama that cannot be told to leave a prompt whole.

That is one before 0.12.6, or one reached over another API. It counts only the tokens that it kept.
"""

import re

from rota_services.models.calls import AssistantMessage, Request, Usage
from rota_services.models.catalog import ModelInfo

# Each is a token at least, so this never overrates a prompt as a guess from its size would.
_WORD = re.compile(r"\w{1,20}")


def was_cut(info: ModelInfo, request: Request, usage: Usage) -> bool:
    if not (usage.input_tokens and info.at_ollama):
        return False
    # A model's template may leave out parts of its own earlier replies.
    texts = [each.text for each in request.messages if not isinstance(each, AssistantMessage)]
    texts += (request.system, *(tool.description for tool in request.tools))
    return usage.input_tokens < sum(len(_WORD.findall(text)) for text in texts)
