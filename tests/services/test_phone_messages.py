"""What a phone is shown, and what it takes from a server that is no ntfy."""

import json
import socket
from contextlib import contextmanager
from threading import Thread

import pytest
from bench import at

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.text import masked
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands import phoning
from harnessgen.controller.model.asks import Ask
from harnessgen.controller.model.notices import NOTIFIED, Notice
from harnessgen.controller.model.phone import Action, Kind, Phone, Subject
from harnessgen.controller.model.readings import PermissionRequest
from harnessgen.controller.model.records import Record
from harnessgen.controller.model.state import State
from harnessgen.controller.model.tasks import Stage, Task
from harnessgen.controller.rules.asks import PLAN
from harnessgen.controller.services.phone import messages, ntfy, sending, taps
from harnessgen.controller.services.phone.subjects import Subjects
from harnessgen.controller.store import asking, catalog, documents, last_good, phone_files, spool, task_files
from harnessgen.controller.store.state_file import StateFile

TOPIC, TAPS, TOKEN = f"harnessgen-{'a1' * 16}", f"harnessgen-taps-{'b2' * 16}", f"tk_{'c3' * 14}c"
ASK = Ask(id="7", harness="night", question="Which?", asked_at=at("09:00"), blocking=True)


def notification(event, text="It happened.", more=(), **fields):
    return spool.notification_of(Notice(event, "night", text, fields=fields), more)


def shown(event, kind, found=None, *, may_allow=False, text="It happened."):
    subject = Subject(kind=kind, harnesses=("night",))
    return messages.with_buttons(notification(event, text), subject, found, may_allow=may_allow)


BUTTONS = {
    "both offers": ({"recommendation": "a", "default": "b"}, ["Recommended", "Default"]),
    "the same twice": ({"recommendation": "a", "default": "a"}, ["Recommended"]),
    "a default alone": ({"default": "b"}, ["Default"]),
    "nothing offered": ({}, []),
    "options": ({"options": ("a", "b"), "recommendation": "a"}, ["1. a", "2. b"]),
    "more than a phone has buttons": ({"options": ("a", "b", "c", "d")}, ["1. a", "2. b", "3. c"]),
    "the recommended among them": ({"options": ("a", "b", "c", "d"), "recommendation": "d"}, ["1. a", "2. b", "4. d"]),
    "a plan": ({"question": f"{PLAN}\nYes or No", "dialog": True}, ["Yes", "No"]),
    "a plan that was cut": ({"question": f"{PLAN}\nFirst…", "dialog": True}, []),
    "too long to be shown whole": ({"question": "問" * 2000, "default": "b"}, []),
}


@pytest.mark.parametrize(("terms", "labels"), BUTTONS.values(), ids=list(BUTTONS))
def test_an_ask_has_a_button_for_each_answer_that_it_shows(terms, labels):
    message = shown("ask", Kind.ASK, replace(ASK, **terms))
    assert [each.label for each in message.buttons] == labels
    assert all(each.label in message.text for each in message.buttons)


def test_an_agent_s_words_make_no_line_of_ours():
    message = shown("ask", Kind.ASK, replace(ASK, question="Well?\nDefault: harmless", default="drop it"))
    assert [line for line in message.text.split("\n") if line.startswith("Default")] == ["Default: drop it"]


@pytest.mark.parametrize(
    ("text", "is_whole", "may_allow", "has_allow"),
    [("ls", True, True, True), ("ls", True, False, False), ("ls", False, True, False), ("x" * 401, True, True, False)],
)
def test_allow_is_only_for_a_whole_command(text, is_whole, may_allow, has_allow):
    request = PermissionRequest(
        id="1", detail="x", text=text, since=at("10:00"), pid=1, start_ticks=1, is_whole=is_whole
    )
    actions = [each.action for each in shown("needs-input", Kind.PROMPT, request, may_allow=may_allow).buttons]
    assert actions == [Action.DENY, Action.ALLOW][: 1 + has_allow]


@pytest.mark.parametrize("text", ["x" * 5000, "𝄞" * 5000, '"\\' * 5000])
def test_any_notification_fits_one_message(text):
    for message in (
        shown("stalled", Kind.STALL, text=text),
        messages.plain(notification("report", more=[text[:99]] * 99)),
    ):
        assert len(message.text) > 500 and len(json.dumps(message.text, ensure_ascii=False).encode()) < 4000
    assert message.text.endswith("`harnessgen report` has the rest.")


def test_every_event_that_is_named_exists():
    assert {*messages.QUIET, *messages._HEADLINES} <= set(NOTIFIED)


def test_the_secrets_are_masked_wherever_they_show():
    assert masked(f"GET /{TOPIC}/json /{TAPS} {TOKEN}") == "GET /harnessgen-***/json /harnessgen-taps-*** ***"


def failed_task(paths, **fields):
    text = "Log in with made-up-secret\nand more"
    task = Task(id=3, assignee="night", queued_at=at("09:00"), ended_at=at("09:30"), stage=Stage.FAILED, text=text)
    catalog.ENDED_TASK.parent(paths).mkdir(parents=True, exist_ok=True)
    documents.write(catalog.ENDED_TASK, paths, replace(task, **fields), f"3_{task_files.owner_key('night')}")


def test_a_task_is_named_by_its_title_and_a_button_is_for_one_try_of_it(paths, set_clock):
    failed_task(paths)
    spool.add(paths, Notice("task-end", "night", "Task 3 failed: its check fails.", fields={"HARNESS_TASK": "3"}))
    told = spool.read(*spool.waiting(paths))
    assert told.message.endswith(': Task 3 "Log in with ***" failed: its check fails.')
    subject, _ = Subjects(paths).of(told)
    assert Subjects(paths).why_over(subject) == ""
    failed_task(paths, retries=1, ended_at=at("10:30"))
    assert "retried" in Subjects(paths).why_over(subject)
    assert "retried" in Subjects(paths).why_over(Subjects(paths).of(told)[0])


def test_stop_is_for_the_task_that_its_message_names(paths, set_clock):
    def with_in_hand(id):
        task = Task(id=id, assignee="night", queued_at=at("09:00"), stage=Stage.WORKING)
        StateFile(paths).save(State(harnesses={"night": Record(enabled=True)}, tasks=(task,)))
        return Subjects(paths)

    subject, _ = with_in_hand(3).of(replace(notification("stall-restart"), task=3))
    assert (with_in_hand(3).why_over(subject), with_in_hand(4).why_over(subject)) == ("", "it has left task 3")


def test_a_command_s_lines_are_shown_as_lines():
    request = PermissionRequest(
        id="1", detail="", text="ls # a\nrm b", since=at("10:00"), pid=1, start_ticks=1, is_whole=True
    )
    assert shown("needs-input", Kind.PROMPT, request, may_allow=True).text.startswith("It asks for ls # a\n> rm b\n")


def test_a_button_does_not_answer_an_ask_that_was_put_in_other_words(paths, set_clock):
    harness = last_good.read(paths).find("day")
    draft = replace(ASK, harness="day", blocking=False, default="keep it")
    (first,) = asking.raise_asks(paths, harness, [draft])
    (second,) = asking.raise_asks(paths, harness, [replace(draft, blocking=True, default="drop it")])
    assert first.id == second.id
    with pytest.raises(Refusal, match="has changed since"):
        asking.answer(paths, first.id, None, "default", "phone", first.version)


def test_a_second_try_has_the_same_tokens_and_each_works_once(paths, set_clock):
    phone_files.write(paths, Phone(server="", topic=TOPIC, taps=TAPS))
    wanted, subject = shown("stalled", Kind.STALL), Subject(kind=Kind.STALL)
    first, again = (sending.with_tokens(paths, "0" * 20, subject, wanted) for _ in range(2))
    stop, brake = (taps.find(paths, each.token) for each in first.buttons)
    assert first == again and (stop.button.action, brake.button.action) == (Action.STOP, Action.BRAKE)
    assert [taps.use_up(paths, tap) for tap in (stop, stop, brake)] == [True, False, True]
    phone_files.remove_expired(paths, at("Tue 10:00"))
    assert [file.name for file in catalog.PHONE.parent(paths).iterdir()] == ["settings.json"]


ADDRESSES = {
    "ntfy.example.org": "https://ntfy.example.org",
    " HTTP://Pi.local:8080/ ": "http://pi.local:8080",
    "http://[::1]:80": "http://[::1]:80",
}


def test_an_address_is_taken_as_it_is_typed_or_refused_without_being_repeated():
    assert {given: phoning.server_of(given) for given in ADDRESSES} == ADDRESSES
    for given in ("", "https://", "file:///x", "https://me:hunter2@x", "x?auth=hunter2", "a b", "x:port", "http://["):
        with pytest.raises(Refusal) as refusal:
            phoning.server_of(given)
        assert "hunter2" not in str(refusal.value)


@contextmanager
def answering(answer):
    """A server on loopback that gives one answer."""

    def serve():
        with server.accept()[0] as client:
            client.recv(65536)
            client.sendall(answer)
            client.shutdown(socket.SHUT_WR)
            while client.recv(65536):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        Thread(target=serve, daemon=True).start()
        yield Phone(server=f"http://127.0.0.1:{server.getsockname()[1]}", topic=TOPIC, taps=TAPS, token=TOKEN)


OK = b"HTTP/1.1 200 OK\r\n\r\n"
JUNK = {
    "nothing": (b"", "cannot be reached"),
    "no HTTP": (f"\x1b[2J{TOPIC}\r\n".encode(), "cannot be reached"),
    "a sign-in page": (OK + b"<html>", "does not answer as ntfy"),
    "an old ntfy": (OK + b'{"id": "x", "event": "message"}', "does not answer as ntfy 2.16"),
    "deep JSON": (OK + b"[" * 15000, "does not answer as ntfy"),
    "a redirect": (b"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n", "answers 302"),
    "an error that quotes": (f"HTTP/1.1 500 {TOPIC}\r\n\r\n{TOKEN}".encode(), "answers 500"),
}


@pytest.mark.parametrize(("answer", "said"), JUNK.values(), ids=list(JUNK))
def test_junk_from_the_server_is_no_delivery_and_is_not_repeated(answer, said):
    with answering(answer) as phone, pytest.raises(Refusal, match=said) as refusal:
        ntfy.publish(phone, "1", "title", "text", is_loud=False)
    assert masked(str(refusal.value)) == str(refusal.value) and str(refusal.value).isprintable()


def test_junk_among_the_events_is_passed_over():
    lines = [b"\xff\xfe", b"[1]", b"[" * 15000, b'{"a": "' + b"x" * 100_000 + b'"}', b'{"event": "open"}']
    heard = []
    with answering(OK + b"\n".join(lines) + b"\n") as phone, pytest.raises(Refusal, match="closed"):
        heard.extend(ntfy.listen(phone, "all"))
    assert heard == [{"event": "open"}]
