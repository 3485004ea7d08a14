"""Turns what went wrong into a Fault and one line that says what to do."""

import contextlib
import email.utils
import json
import math
import re
import ssl
import time

from rota_services.models.calls import Failure, Fault
from rota_services.models.catalog import ModelInfo
from rota_services.text import storable
from rota_workers.runtimes.model.endpoint import Endpoint
from rota_workers.runtimes.model.exchange import Broken, Stalled, WebPage, cause

_LONGEST_QUOTE = 300
_LONGEST_WAIT = 86_400.0


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context[ _-]?(length|size|window|limit|overflow)",
    r"(prompt|input|messages?|conversation) (is |was )?too (long|large)",
    r"token count.{0,40} exceeds",
    r"maximum (prompt|model|input|sequence) length|max_model_len",
    r"input tokens exceed|model token limit|reduce the length of|range of input length",
    r"`inputs` tokens \+ `max_new_tokens`|request_too_large",
)
# OpenAI sends this as a 429, but no wait makes one request fit the tokens allowed a minute.
_OVER_A_WHOLE_QUOTA = _any_of(r"request too large for")
# Gemini words a passing rate limit as OpenAI words an empty account, so only codes tell.
_NO_CREDIT = _any_of(
    r"insufficient[_ ](quota|balance|credits|funds)|billing_(error|hard_limit|not_active)",
    r"credit balance|(spend|usage)[_ ]limits?[_ ](reached|exceeded)|specified .{0,20}usage limits",
    r"budget[_ ](has been )?exceeded|exceeded_current_quota",
)
_BAD_KEY = _any_of(
    r"api[_ ]key[_ ](not valid|invalid|expired)|(invalid|incorrect|valid)[_ ]api[_ ]key"
)
_NO_MODEL = _any_of(
    r"model_not_found|DeploymentNotFound|model.{0,80}(not found|not exist)",
    r"(invalid|unknown|not a valid) model",
)
_RESPONSES_ONLY = _any_of(r"(use|in) /?v1/responses")
_KEY_LIKE = re.compile(r"\b(sk-|AIza)[\w*.-]{8,}")
_RETRY_IN = _any_of(r"(?:try again|retry) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s)")
# An error inside a stream has no status of its own.
_IMPLIED_STATUS = (
    (_any_of(r"rate[_ ]limit|too_many_requests|resource_exhausted"), 429),
    (_any_of(r"authentication_error"), 401),
    (_any_of(r"permission_error"), 403),
    (_any_of(r"invalid_(request|prompt|argument)|BadRequest|content_(filter|policy)"), 400),
)


def refusal(endpoint: Endpoint, status: int, headers: dict[bytes, bytes], body: bytes) -> Failure:
    """For an answer whose status is not 2xx."""
    text = body.decode("utf-8", "replace")
    error: object
    try:
        error = json.loads(text)
    except (ValueError, RecursionError):
        title = re.search(r"<title>([^<]*)", text)
        error = title[1] if title else re.sub(r"<[^<>]*>", " ", text)
    return _classified(endpoint, status, error, _retry_after(headers), f"HTTP {status}")


def reported(endpoint: Endpoint, error: object) -> Failure:
    """For an error inside an answer that began well."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    implied = (status for words, status in _IMPLIED_STATUS if words.search(str(error)))
    status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else next(implied, 500)
    return _classified(endpoint, status, error, None, "an error")


def unconnected(endpoint: Endpoint, error: Exception) -> Failure:
    provider, place = endpoint.info.provider, endpoint.place
    if isinstance(error, ssl.SSLCertVerificationError):
        problem = f"The certificate of {place} is not trusted ({error.verify_message})"
        advice = f"name its issuer's file in the setting providers.{provider}.ca_bundle"
        return failure(endpoint, Fault.SETUP, f"{problem}; {advice}.")
    if isinstance(error, ssl.SSLError) and "WRONG_VERSION" in str(error):
        advice = f"check {endpoint.info.source('base_url')}"
        return failure(endpoint, Fault.SETUP, f"{place} does not speak TLS; {advice}.")
    if re.match(r"Tunnel connection failed: 40[137]", str(error)):
        problem = f"The proxy refused to connect to {place} ({error})"
        return failure(endpoint, Fault.SETUP, f"{problem}; check its credentials and its rules.")
    problem = f"Cannot reach {provider} at {place} ({cause(error)})"
    advice = f"start it or check {endpoint.info.source('base_url')}"
    return failure(endpoint, Fault.UNREACHABLE, f"{problem}; {advice}.")


def broken(endpoint: Endpoint, error: Broken, *, began: bool) -> Failure:
    info, place = endpoint.info, endpoint.place
    if isinstance(error, WebPage):
        problem = f"{place} answered with a web page; check {info.source('base_url')}."
        return failure(endpoint, Fault.SETUP, problem)
    if isinstance(error, Stalled):
        name = "stall_seconds" if began else "first_token_seconds"
        problem = f"{info.model} wrote nothing for {getattr(info.config, name):g} s"
        advice = f"check {place}, or raise {info.source(name)}"
    else:
        problem = f"The answer of {info.model} is broken ({error})"
        advice = f"try again, or check {place}"
    return failure(endpoint, Fault.TRANSIENT, f"{problem}; {advice}.")


def failure(endpoint: Endpoint, fault: Fault, message: str, wait: float | None = None) -> Failure:
    return Failure(fault, _clean(endpoint, message), wait)


def more_room(info: ModelInfo) -> str:
    """The advice for a prompt that does not fit."""
    if info.api == "ollama":
        setting = info.source("context_tokens")
        return f"Shorten the input, or give Ollama a larger context with {setting}"
    if info.at_ollama:
        return "Shorten the input, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
    return "Shorten the input, lower max_tokens, or use a larger context"


def _classified(
    endpoint: Endpoint, status: int, error: object, wait: float | None, answer: str
) -> Failure:
    everything = str(error)[:8192]
    fault, advice = _diagnosis(endpoint, status, everything)
    # A refused key tends to be quoted in part, where no search for the whole would find it.
    about_key = status == 401 or _BAD_KEY.search(everything)
    quote = "" if about_key else _clean(endpoint, _message(error))[:_LONGEST_QUOTE].rstrip(". ")
    if fault not in (Fault.RATE_LIMITED, Fault.TRANSIENT):
        wait = None
    elif wait is None and (told := _RETRY_IN.search(everything)):
        wait = _bounded(float(told[1]) / (1000 if told[2].lower() == "ms" else 1))
    said = f"{answer}: {quote}" if quote else answer
    return failure(endpoint, fault, f"{endpoint.info.model} answered with {said}. {advice}.", wait)


def _diagnosis(endpoint: Endpoint, status: int, error: str) -> tuple[Fault, str]:
    info, key = endpoint.info, endpoint.key_source
    address = info.source("base_url")
    if status == 401 or _BAD_KEY.search(error):
        return Fault.SETUP, f"The key is missing or wrong; check {key}"
    if status == 402 or _NO_CREDIT.search(error):
        return Fault.SETUP, f"Add credit to the account of {key}, or raise its limit"
    if status == 429 and not _OVER_A_WHOLE_QUOTA.search(error):
        return Fault.RATE_LIMITED, f"Wait, or lower {info.source('max_calls')}"
    if status in (413, 429) or _OVERFLOW.search(error):
        return Fault.OVERFLOW, more_room(info)
    if status < 400:
        return Fault.SETUP, f"Redirects are not followed; set {address} to the final URL"
    if status in (408, 409, 425, 499) or status >= 500:
        return Fault.TRANSIENT, f"Try again later, or check the server at {endpoint.place}"
    if _RESPONSES_ONLY.search(error):
        if info.provider == "openai":
            return Fault.SETUP, f"Name the model openai-responses:{info.name}"
        return Fault.SETUP, f'Set providers.{info.provider}.api to "responses" in the settings'
    if status == 407:
        return Fault.SETUP, f"Check the proxy's credentials for {endpoint.place}"
    if status == 403:
        return Fault.SETUP, f"Check that {key} may use this model"
    if status in (404, 405) and info.api == "ollama" and not _NO_MODEL.search(error):
        advice = f'if it does not serve /api/chat, change {info.source("api")} to "chat"'
        return Fault.SETUP, f"Check {address} ({endpoint.place}); {advice}"
    if status in (404, 405, 410) or _NO_MODEL.search(error):
        return (
            Fault.SETUP,
            f"Check the model's name, and that {address} is right ({endpoint.place})",
        )
    return Fault.REJECTED, "Change the request, or use another model"


def _message(error: object) -> str:
    """The human part of an error, which each server nests in its own way."""
    if isinstance(error, list) and error:
        return _message(error[0])
    if isinstance(error, dict):
        for key in ("error", "message", "detail", "msg"):
            if error.get(key):
                metadata = error.get("metadata")  # OpenRouter's holds the upstream's words.
                upstream = metadata.get("raw") if isinstance(metadata, dict) else None
                return _message(error[key]) + (f": {upstream}" if upstream else "")
    return str(error or "")


def _clean(endpoint: Endpoint, text: str) -> str:
    for secret in endpoint.secrets:
        text = text.replace(secret, "[hidden]")
    text = _KEY_LIKE.sub("[hidden]", storable(text))
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def _retry_after(headers: dict[bytes, bytes]) -> float | None:
    for name, unit in ((b"retry-after-ms", 0.001), (b"retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return _bounded(float(headers[name]) * unit)
    until = _timestamp(headers.get(b"retry-after"))
    # Measured on the server's clock where possible, since ours may differ.
    return _bounded(until - (_timestamp(headers.get(b"date")) or time.time())) if until else None


def _timestamp(date: bytes | None) -> float | None:
    try:
        return email.utils.parsedate_to_datetime((date or b"").decode()).timestamp()
    except (ValueError, OverflowError):
        return None


def _bounded(seconds: float) -> float | None:
    return None if math.isnan(seconds) else min(max(seconds, 0), _LONGEST_WAIT)
