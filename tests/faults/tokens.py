"""Tokens of the operator's account in the test's own cluster."""

import base64
import json
import subprocess
import time
import uuid

# How long past its expiry the API server still takes a token.
_LEEWAY_SECONDS = 60


def _encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def short_lived(cluster, token, seconds):
    """A like token, signed with the cluster's key, since the API server issues none for under ten minutes."""
    issued = int(time.time()) - 600
    expiry = int(time.time()) + seconds - _LEEWAY_SECONDS
    claims = claims_of(token) | {"iat": issued, "nbf": issued, "exp": expiry, "jti": str(uuid.uuid4())}
    text = f"{token.split('.')[0]}.{_encode(json.dumps(claims).encode())}"
    sign = ["openssl", "dgst", "-sha256", "-sign", cluster.accounts_key]
    return f"{text}.{_encode(subprocess.check_output(sign, input=text.encode()))}"


def writes_with(cluster, token):
    """The audit records of the writes that came with this token, but for those to the Lease."""
    credential = [f"JTI={claims_of(token)['jti']}"]
    return [
        write
        for write in cluster.operator_writes()
        if write["user"]["extra"]["authentication.kubernetes.io/credential-id"] == credential
        and write["objectRef"]["resource"] != "leases"
    ]
