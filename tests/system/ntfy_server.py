"""A real ntfy server on a test host's loopback, and a phone that is subscribed to it."""

import json
import subprocess
from pathlib import Path

from host import STATE_FOLDER

INSTALL = Path(__file__).with_name("install-ntfy")
ADDRESS = "127.0.0.1:8090"
URL, CACHE, LISTENER = f"http://{ADDRESS}", "/var/lib/ntfy/cache.db", "harnessgen-phone.service"
# A system unit, so that it outlasts the user's manager.
UNIT = """\
[Service]
ExecStart={folder}/bin/ntfy serve
ExecStartPost=bash -c 'until (: </dev/tcp/127.0.0.1/8090) 2>/dev/null; do sleep 0.05; done'
StateDirectory=ntfy

[Install]
WantedBy=multi-user.target
"""
CALL = """
import http.client, json, sys
method, path, body, token = json.load(sys.stdin)
server = http.client.HTTPConnection(sys.argv[1])
server.request(method, path, body.encode(), {"Authorization": "Bearer " + token} if token else {})
answer = server.getresponse()
print(json.dumps([answer.status, answer.read().decode()]))
"""
SQL = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute(sys.argv[2]); db.commit()"


def installed():
    return subprocess.check_output([INSTALL], text=True).strip()


class Ntfy:
    def __init__(self, host, **settings):
        self.host, self.token, self.topic, self._folder = host, "", None, installed()
        host.root("dd", "of=/etc/systemd/system/ntfy.service", input=UNIT.format(folder=self._folder))
        host.root("mkdir", "-p", "/etc/ntfy")
        host.root("systemctl", "enable", "--quiet", "ntfy")
        self.restart(**settings)

    def restart(self, **settings):
        usual = {"base_url": URL, "listen_http": ADDRESS, "cache_file": CACHE, "visitor_request_limit_burst": 100_000}
        text = "".join(f"{key.replace('_', '-')}: {value}\n" for key, value in (usual | settings).items())
        self.host.root("dd", "of=/etc/ntfy/server.yml", input=text)
        self.host.root("systemctl", "reset-failed", "ntfy", status=None)
        self.host.root("systemctl", "restart", "ntfy")

    def stop(self):
        self.host.root("systemctl", "stop", "ntfy")

    def admin(self, *words):
        return self.host.root(f"{self._folder}/bin/ntfy", *words, env={"NTFY_PASSWORD": "made-up"}).output

    def let_time_pass(self):
        """Until every delayed message is due. The server is in Go, which libfaketime does not reach."""
        self.host.root("python3", "-c", SQL, CACHE, "update messages set time = unixepoch() where published = 0")

    def call(self, method, path, body="", *, signed_in=True):
        given = json.dumps([method, path, body, self.token if signed_in else ""])
        return json.loads(self.host.run("python3", "-c", CALL, ADDRESS, input=given).stdout)

    # The phone

    def subscribe(self, *options):
        self.topic = self.host.json("phone", URL, "--no-wait", *options)["topic"]

    @property
    def taps(self):
        return json.loads(self.host.read(f"{STATE_FOLDER}/phone/settings.json"))["taps"]

    def events(self, query=""):
        status, text = self.call("GET", f"/{self.topic}/json?poll=1{query}")
        assert status == 200, text
        return [json.loads(line) for line in text.split("\n") if line]

    def screen(self):
        """The messages that have not been replaced, cleared or deleted."""
        last = {each.get("sequence_id", each["id"]): each for each in self.events()}
        return [each for each in last.values() if each["event"] == "message"]

    def showing(self, words):
        return [each for each in self.screen() if words in f"{each.get('title')}\n{each['message']}"]

    def wait_shown(self, words, count=1):
        return self.host.wait_for(lambda: self.showing(words)[count - 1 :], f"{words} on the phone")[0]

    def wait_cleared(self, message):
        def is_cleared():
            return ("message_clear", message["sequence_id"]) in [
                (e["event"], e.get("sequence_id")) for e in self.events()
            ]

        self.host.wait_for(is_cleared, f"{message['title']} to be cleared")

    def delayed(self):
        with_delayed = self.events("&sched=1")
        sent = {each["id"] for each in self.events()}
        return [each for each in with_delayed if each["id"] not in sent]

    def tap(self, message, label):
        """As the app does: a POST of the button's body, with no login."""
        (button,) = (each for each in message["actions"] if each["label"] == label)
        assert not button.get("headers") and button["url"].startswith(f"{URL}/")
        assert self.call("POST", button["url"].removeprefix(URL), button["body"], signed_in=False)[0] == 200


def labels(message):
    return [each["label"] for each in message.get("actions", ())]
