"""Sends a trigger what WeCom would."""

import base64
import hashlib
import os
from urllib.parse import urlencode

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.support.http import opened


def request(trigger, method, query, body=None):
    path = f"{trigger.saved['hookPath']}?{urlencode(query)}"
    with opened(trigger.stack.url, None, method, path, body) as reply:
        return reply.status, reply.read()


def sealed(trigger, message, corp_id=""):
    """The query and the ciphertext, as WeCom makes them."""
    config = trigger.saved["config"]
    key, data = base64.b64decode(config["encodingAesKey"] + "="), message.encode()
    plain = os.urandom(16) + len(data).to_bytes(4) + data + corp_id.encode()
    padding = 32 - len(plain) % 32
    cipher = Cipher(algorithms.AES(key), modes.CBC(key[:16])).encryptor()
    text = base64.b64encode(cipher.update(plain + bytes([padding]) * padding)).decode()
    signature = hashlib.sha1("".join(sorted((config["token"], "17", "n", text))).encode())
    return {"timestamp": "17", "nonce": "n", "msg_signature": signature.hexdigest()}, text


def send_xml(trigger, message, corp_id="corp"):
    query, text = sealed(trigger, message, corp_id)
    return request(trigger, "POST", query, f"<xml><Encrypt>{text}</Encrypt></xml>".encode())
