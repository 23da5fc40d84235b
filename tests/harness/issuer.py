"""An OpenID Connect provider on loopback, whose refresh tokens can be used once."""

import base64
import http.server
import json
import secrets
import ssl
import subprocess
import threading
import time
import urllib.parse

from tools.common import run

CLIENT_ID, CLIENT_SECRET = "kubernetes", "s3cret +/:&"


def _base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        if self.path == "/keys":
            return self.answer(200, {"keys": [self.server.public_key()]})
        return self.answer(
            200, {"issuer": url, "jwks_uri": f"{url}/keys", "token_endpoint": f"{url}/token/?a=b"}
        )

    def do_POST(self):
        issuer = self.server
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        client = [form.get("client_id"), form.get("client_secret")]
        if issuer.wants_header:
            basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
            client = [urllib.parse.unquote_plus(part) for part in basic.split(":")]
        if self.path != "/token/?a=b" or client != [CLIENT_ID, CLIENT_SECRET]:
            return self.answer(401, {"error": "invalid_client"})
        if form["grant_type"] != "refresh_token" or form["refresh_token"] != issuer.refresh_token:
            return self.answer(400, {"error": "invalid_grant"})
        issuer.refreshes += 1
        issuer.refresh_token = secrets.token_hex(8)
        tokens = {"id_token": issuer.id_token(3600), "refresh_token": issuer.refresh_token}
        return self.answer(200, {"access_token": "unused", **tokens})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Issuer(http.server.ThreadingHTTPServer):
    wants_header = True  # Otherwise it wants the client's ID and secret in the form.
    refresh_token = "first"
    refreshes = 0

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.certificate, self._key = folder / "issuer.crt", folder / "issuer.key"
        subject = ["-subj", "/CN=issuer", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", self._key, "-out", self.certificate]
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, self._key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def public_key(self):
        modulus = run("openssl", "rsa", "-in", self._key, "-noout", "-modulus").strip().partition("=")[2]
        return {"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": _base64url(bytes.fromhex(modulus))}

    def id_token(self, seconds):
        claims = {"iss": self.url, "aud": CLIENT_ID, "sub": "ann", "exp": int(time.time()) + seconds}
        signed = ".".join(_base64url(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
        sign = ["openssl", "dgst", "-sha256", "-sign", self._key]
        return f"{signed}.{_base64url(subprocess.check_output(sign, input=signed.encode()))}"
