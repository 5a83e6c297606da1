"""Runs inside a test host, and calls its loopback. Takes a function and its arguments as JSON, and prints JSON."""

import hashlib
import hmac
import http.client
import json
import socket
import sys
import time
from base64 import b64decode, b64encode
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

PORT = 8787
SECRET = "whsec_" + b64encode(b"a made-up secret for the tests").decode()  # of a form that suits every way
MIB = 1024 * 1024


def proof(verify, body, *, secret=SECRET, event="issues", id="", now=None):
    """The headers that each kind of sender adds."""
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    sent_at = str(int(now or time.time()))
    signed = hmac.digest(b64decode(secret.removeprefix("whsec_")), f"{id}.{sent_at}.".encode() + body, "sha256")
    headers = {
        "bearer": {"Authorization": f"Bearer {secret}", "X-Event": event, "X-Id": id},
        "hmac-sha256": {"X-Signature": f"v0={digest}", "X-Event": event, "X-Id": id},
        "github": {"X-Hub-Signature-256": f"sha256={digest}", "X-GitHub-Event": event, "X-GitHub-Delivery": id},
        "gitea": {"X-Gitea-Signature": digest, "X-Gitea-Event": event, "X-Gitea-Delivery": id},
        "gitlab": {"X-Gitlab-Token": secret, "X-Gitlab-Event": event, "X-Gitlab-Event-UUID": id},
        "standard-webhooks": {
            "webhook-id": id,
            "webhook-timestamp": sent_at,
            "webhook-signature": f"v1,{b64encode(signed).decode()}",
        },
    }[verify]
    return {name: value for name, value in headers.items() if value} | {"Content-Type": "application/json"}


def request(method, path, body=b"", headers=None, port=PORT):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return {"status": response.status, "body": response.read().decode(), "headers": dict(response.headers)}
    except OSError as error:
        return {"status": type(error).__name__, "body": ""}
    finally:
        connection.close()


def post(name, verify="bearer", body='{"type": "issues"}', times=1, port=PORT, **signing):
    data = body.encode() * times
    return request("POST", f"/hooks/{name}", data, proof(verify, data, **signing), port)


def posts(each):
    return [post(**one) for one in each]


def begin(stack, data):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", PORT), timeout=60))
    connection.sendall(data)
    return connection


def head(name, length, padding=0):
    return f"POST /hooks/{name} HTTP/1.1\r\nHost: a\r\nX: {'a' * padding}\r\nContent-Length: {length}\r\n\r\n".encode()


def crowd(name, size):
    """64 large bodies that are all but complete at once, 150 heads likewise, and one more request."""
    with ExitStack() as stack:
        bodies = [begin(stack, head(name, size, 60_000)) for _ in range(64)]
        for connection in bodies:
            connection.sendall(bytes(size - 1))
        for _ in range(150):
            begin(stack, b"POST / HTTP/1.1\r\n" + b"a:b\r\n" * 13_000)
        one_more, health = post(name), request("GET", "/healthz")
        for connection in bodies:
            connection.sendall(b"x")
        statuses = Counter(connection.recv(12)[9:].decode() for connection in bodies)
    return {"one_more": one_more["status"], "health": health["status"], "bodies": statuses}


def drip():
    """How long headers may take that never end."""
    with ExitStack() as stack:
        connection, began = begin(stack, b"POST /hooks/a HTTP/1.1\r\nX: "), time.monotonic()
        connection.settimeout(0.5)
        while True:
            try:
                return {"status": int(connection.recv(12)[9:]), "after": time.monotonic() - began}
            except TimeoutError:
                connection.sendall(b"a")


def flood(name, count):
    """Half are genuine, so that they want the state's lock."""

    def one(number):
        if number == 100:
            Path("flooding").touch()
        return post(name, id=f"flood-{number}", **({} if number % 2 else {"secret": "whsec_AAAA"}))["status"]

    with ThreadPoolExecutor(49) as pool:
        began, slow = time.monotonic(), pool.submit(drip)
        statuses = Counter(pool.map(one, range(count)))
        return {"statuses": statuses, "took": time.monotonic() - began, "slow": slow.result()}


def stay():
    while True:
        request("GET", "/healthz")
        time.sleep(1)


def squat(port):
    with socket.create_server(("127.0.0.1", port)):
        Path("squatting").touch()
        time.sleep(3600)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
