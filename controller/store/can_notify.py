"""Whether this process can tell anyone of an ask. Sending fails in silence, so it has to be tried beforehand."""

import socket
from contextlib import suppress

from ..base.files import replace_file
from ..base.paths import Paths
from ..systemd.datagrams import JOURNAL_SOCKET
from . import spool


def can_notify(paths: Paths) -> bool:
    """Not from a sandbox, nor with an XDG_RUNTIME_DIR that is not the controller's."""
    trial = spool.folder(paths) / ".trial"  # hidden, so that it is taken for no notification
    try:
        trial.parent.mkdir(mode=0o700, exist_ok=True)
        replace_file(trial, "\n", durable=False)
        trial.unlink(missing_ok=True)
        # A journal that is down is down for everyone, and must not hold a notification back.
        with suppress(FileNotFoundError, ConnectionError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
            journal.connect(JOURNAL_SOCKET)
    except OSError:
        return False
    return True
