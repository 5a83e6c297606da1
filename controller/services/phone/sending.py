"""The phone as a channel of the notifier."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256

from ...base import machine
from ...base.errors import Refusal
from ...base.paths import Paths
from ...base.values import replace
from ...model.phone import Kind, Phone, Posted, Subject
from ...store import catalog, documents, phone_files
from ...store.spool import Notification
from . import messages, ntfy
from .messages import Message
from .subjects import Subjects

# A question or a failed task may wait out a weekend.
BUTTONS_LAST = {Kind.ASK: timedelta(days=3), Kind.TASK: timedelta(days=3)}
OTHERS_LAST = timedelta(hours=12)


def send(paths: Paths, notification: Notification) -> None:
    """Raises Refusal. A second try has the same id and buttons, so the phone shows one message."""
    phone, id = phone_files.read(paths), id_of(notification.to_json())
    if phone_files.has_mark(paths, id, phone_files.CLEARED):
        return
    message = messages.plain(notification)
    with suppress(Refusal, OSError):  # with our files in trouble, it still goes
        subjects = Subjects(paths)
        subject, found = subjects.of(notification)
        message = messages.plain(notification, found)
        if subject and subjects.is_settled(subject):
            message = message._replace(is_loud=False)
        elif subject:
            wanted = messages.with_buttons(notification, subject, found, may_allow=phone.may_allow)
            message = with_tokens(paths, id, subject, wanted)
    post(paths, phone, id, message)


def id_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:20]


def with_tokens(paths: Paths, id: str, subject: Subject, message: Message, expires: datetime | None = None) -> Message:
    """Saves what each of its buttons stands for. Raises OSError."""
    saved = phone_files.posted(paths, id)
    if saved is None or saved.subject != subject or _without_tokens(saved) != message.buttons:
        buttons = tuple(replace(each, token=f"harnessgen-{id}{secrets.token_hex(16)}") for each in message.buttons)
        expires = expires or machine.now() + BUTTONS_LAST.get(subject.kind, OTHERS_LAST)
        saved = Posted(id=id, title=message.title, subject=subject, buttons=buttons, expires=expires)
        documents.write(catalog.PHONE_MESSAGE, paths, saved, id)
    return message._replace(buttons=saved.buttons)


def _without_tokens(posted: Posted) -> object:
    return tuple(replace(each, token="") for each in posted.buttons)


def post(paths: Paths, phone: Phone, id: str, message: Message) -> None:
    ntfy.publish(phone, id, message.title, message.text, is_loud=message.is_loud, buttons=message.buttons)
    phone_files.note_time(paths, phone_files.LAST_SENT)
    with suppress(OSError):
        if phone_files.posted(paths, id):
            phone_files.add_mark(paths, id, phone_files.SHOWN)
