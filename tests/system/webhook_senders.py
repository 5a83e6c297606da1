"""Webhooks for a test host's config, and someone on that host who calls them."""

import json
from pathlib import Path

import webhook_client
from host import CONFIG, HOME
from tables import table

LISTEN = table("server", webhook_listen=f"127.0.0.1:{webhook_client.PORT}")
ENV_FILE = CONFIG.replace("harness.toml", "hooks.env")
_OWN_HEADERS = {"event_header": "X-Event", "delivery_header": "X-Id"}
_KEYS = {
    "bearer": _OWN_HEADERS,
    "hmac-sha256": {"signature_header": "X-Signature", "signature_prefix": "v0=", **_OWN_HEADERS},
}


def webhook(name, verify="bearer", **keys):
    keys = {"secret": "${SECRET}", "env_file": "hooks.env", **_KEYS.get(verify, {}), **keys}
    return table(f"webhook.{name}", verify=verify, **keys)


class Sender:
    """Making one puts the client and the secret on the host."""

    def __init__(self, host):
        self._host = host
        host.write("client.py", Path(webhook_client.__file__).read_text())
        self.write_secret()

    def write_secret(self):
        self._host.write(ENV_FILE, f"SECRET={webhook_client.SECRET}\n")
        self._host.run("chmod", "600", ENV_FILE)

    def call(self, verb, **arguments):
        return json.loads(self._host.run("python3", "client.py", verb, json.dumps(arguments)).stdout)

    def start(self, verb, *, unit, **arguments):
        """What it prints goes to the file `unit`."""
        options = [f"--unit={unit}", f"--property=StandardOutput=file:{HOME}/{unit}", "--collect"]
        self._host.run("systemd-run", "--user", *options, "python3", "client.py", verb, json.dumps(arguments))

    def post(self, name, **arguments):
        return self.call("post", name=name, **arguments)

    def request(self, method, path, **arguments):
        return self.call("request", method=method, path=path, **arguments)
