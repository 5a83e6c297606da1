"""A desktop notification server that needs no display. It runs on a host, and appends each call to ~/desktop.jsonl."""

import asyncio
import json
from pathlib import Path

from dbus_next import Message
from dbus_next.aio import MessageBus


def on_message(message):
    if (message.interface, message.member, message.signature) != (NAME, "Notify", "susssasa{sv}i"):
        return None
    app, _, _, summary, body, _, hints, _ = message.body
    urgency = hints["urgency"]
    shown = {"app": app, "summary": summary, "body": body, "urgency": [urgency.signature, urgency.value]}
    with (Path.home() / "desktop.jsonl").open("a") as file:
        print(json.dumps(shown), file=file)
    return Message.new_method_return(message, "u", [1])


async def serve():
    bus = await MessageBus().connect()
    bus.add_message_handler(on_message)
    await bus.request_name(NAME)
    await bus.wait_for_disconnect()


NAME = "org.freedesktop.Notifications"

if __name__ == "__main__":
    asyncio.run(serve())
