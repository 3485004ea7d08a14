"""oidc-provider-mock, which ignores PKCE, with a check of that added. It lives while stdin does."""

import logging
import sys
import threading

import flask
import oidc_provider_mock
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from werkzeug.serving import make_server

app = oidc_provider_mock.app(require_nonce=True)
challenges = set()


@app.before_request
def check_pkce():
    sent = flask.request.values
    if sent.get("code_challenge_method") == "S256":
        challenges.add(sent["code_challenge"])
    verified = create_s256_code_challenge(sent.get("code_verifier", "")) in challenges
    if flask.request.path == "/oauth2/token" and not verified:
        return {"error": "invalid_grant"}, 400
    return None


logging.getLogger("werkzeug").setLevel(logging.WARNING)
server = make_server("127.0.0.1", int(sys.argv[1]), app, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
