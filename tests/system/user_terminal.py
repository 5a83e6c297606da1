"""A terminal on a host that a test can type into and read, standing where the user's own would."""

import re
import secrets


class Terminal:
    def __init__(self, host, command, *, columns=100, rows=30):
        self.host = host
        self.socket = f"user-{secrets.token_hex(3)}"
        # The trap keeps the shell alive when Ctrl-C ends the command.
        script = f'trap : INT; {command}; echo "[exit $?]"; sleep infinity'
        self._tmux("new-session", "-d", "-x", columns, "-y", rows, script)

    def _tmux(self, *arguments):
        return self.host.run("tmux", "-L", self.socket, *arguments).stdout

    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_text(self, text):
        self.wait_match(re.escape(text))

    def wait_match(self, pattern):
        try:
            self.host.wait_for(lambda: re.search(pattern, self.screen()), f"{pattern} on the terminal")
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen()}") from None

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def resize(self, *, columns, rows):
        self._tmux("resize-window", "-x", columns, "-y", rows)

    def close(self):
        self._tmux("kill-server")


class RawTerminal:
    """A terminal that is no tmux: a test sends the bytes that an emulator would, and reads those that it would draw."""

    def __init__(self, host, command, **env):
        self.host = host
        self._file = f"/tmp/terminal-{secrets.token_hex(3)}"
        script = 'mkfifo "$0.in" && setsid -f script -qfc "stty rows 30 cols 120; $1" "$0.out" <>"$0.in" &>/dev/null'
        host.run("bash", "-c", script, self._file, f'{command}; echo "[exit $?]"', env=env)

    def received(self):
        return self.host.read(f"{self._file}.out")

    def wait_received(self, text):
        self.host.wait_for(lambda: text in self.received(), f"{text!r} to reach the terminal")

    def identify(self):
        """Answer tmux's questions as xterm does, or it waits seconds for that."""
        self.send("\x1b[?62;4c\x1b[>41;390;0c")

    def send(self, text):
        self.host.run("dd", f"of={self._file}.in", input=text)
