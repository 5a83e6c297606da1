from datetime import timedelta

import pytest

from harnessgen.controller.agents.registry import AGENTS

CLAUDE = 'harness = "claude-code"\n'
GATED = CLAUDE + 'operating_hours = "09:00-13:00"\n'
ONE_SHOT = CLAUDE + 'prompt = "go"\n'
CRUSH = 'harness = "crush"\nprompt = "go"\n'

ACCEPTED = {
    "closes are graceful with a 15 minute cap by default": (
        GATED,
        {"hours_shutdown": "graceful", "hours_shutdown_timeout": timedelta(minutes=15)},
    ),
    "closes can be immediate": (GATED + 'hours_shutdown = "immediate"', {"hours_shutdown": "immediate"}),
    "the cap can be set": (GATED + 'hours_shutdown_timeout = "1h"', {"hours_shutdown_timeout": timedelta(hours=1)}),
    "hours go with enabled, cmd, a prompt and any restart policy": (
        GATED + 'enabled = true\ncmd = "wrapper"\nprompt = "go"\nrestart = "always"',
        {"enabled": True, "adapter": "claude-code", "one_shot": True, "restart": "always"},
    ),
    "an agent is known by its program": ('cmd = "/opt/bin/claude"', {"adapter": "claude-code"}),
    "any other program is generic": ('cmd = "claude-wrapper"', {"adapter": "generic", "restart": "always"}),
    "a written kind outranks the program": ('harness = "generic"\ncmd = "codex"', {"adapter": "generic"}),
    "a command has argv": ('harness = "command"\nargv = ["make", ""]', {"argv": ("make", "")}),
    "args are kept byte for byte": (
        CLAUDE + r'args = ["%n", "${HOME}", "~", "", "x\ny", "x\ny"]',
        {"args": ("%n", "${HOME}", "~", "", "x\ny", "x\ny")},
    ),
    "unless-stopped is always": (CLAUDE + 'restart = "unless-stopped"', {"restart": "always"}),
    "a one-shot does not restart": (ONE_SHOT, {"restart": "no"}),
    "a delay bounds a paid loop": (
        ONE_SHOT + 'restart = "always"\nrestart_delay = 600',
        {"restart_delay": timedelta(minutes=10)},
    ),
    "so do runs a day": (ONE_SHOT + 'restart = "always"\nmax_runs_per_day = 3', {"max_runs_per_day": 3}),
    "so do tokens": (ONE_SHOT + 'restart = "always"\ndaily_tokens = 2_000_000', {"daily_tokens": 2_000_000}),
    "zero turns is no limit": (ONE_SHOT + "max_turns = 0", {"max_turns": None}),
    "Crush may approve everything if told to": (CRUSH + "auto_accept = true\nworkdir = '~'", {"auto_accept": True}),
    "a resident Crush still asks": ('harness = "crush"', {"auto_accept": False}),
    "a terminal agent has a first prompt": (CLAUDE + 'first_prompt = "hi"\nresume = false', {"resume": False}),
}


@pytest.mark.parametrize(("keys", "expected"), ACCEPTED.values(), ids=list(ACCEPTED))
def test_accepted(load, keys, expected):
    loaded = load(f"[harness.a]\n{keys}")
    assert loaded.errors + loaded.warnings == []
    assert {field: getattr(loaded.config.harnesses["a"], field) for field in expected} == expected


REFUSED = {
    "a window with equal start and end": (CLAUDE + 'operating_hours = "Mon 09:00-09:00"', "operating_hours: 09:00-"),
    "an unknown zone": (
        CLAUDE + 'operating_hours = "TZ=Mars/Olympus 09:00-13:00"',
        'operating_hours: unknown time zone "Mars/Olympus"',
    ),
    "blank hours": (CLAUDE + 'operating_hours = ""', "operating_hours: no window"),
    "bad hours do not also fault the shutdown mode": (
        CLAUDE + 'operating_hours = "x"\nhours_shutdown = "immediate"',
        "operating_hours: ",
    ),
    "a shutdown mode with no hours": (CLAUDE + 'hours_shutdown = "immediate"', "hours_shutdown: needs operating_hours"),
    "a cap with no hours": (CLAUDE + 'hours_shutdown_timeout = "5m"', "hours_shutdown_timeout: needs operating_hours"),
    "an unknown shutdown mode": (GATED + 'hours_shutdown = "soon"', "hours_shutdown: unknown value"),
    "a zero cap": (GATED + 'hours_shutdown_timeout = "0"', 'hours_shutdown_timeout: "0" is not a positive'),
    "a cap as a number": (GATED + "hours_shutdown_timeout = 15", "hours_shutdown_timeout: must be a string"),
    "a mistyped key": (CLAUDE + 'operating_hour = "x"', "operating_hour: unknown key; did you mean operating_hours?"),
    "no kind and no program": ("enabled = true", "harness: is required"),
    "a program in place of its kind": ('harness = "claude"', 'harness: unknown kind "claude"; did you mean claude-'),
    "a quoted boolean": (CLAUDE + 'enabled = "false"', "enabled: must be true or false"),
    "a boolean for a number": (CLAUDE + "restart_delay = true", "restart_delay: must be a whole number"),
    "a negative delay": (CLAUDE + "restart_delay = -1", "restart_delay: must be from 0"),
    "args as one string": (CLAUDE + 'args = "-c x"', "args: must be a list"),
    "a number among args": (CLAUDE + 'args = ["-n", 3]', "args: item 2 must be a string"),
    "a NUL in a string": (CLAUDE + r'args = ["a\u0000"]', "args: has a NUL"),
    "a NUL under an ignored key": (CLAUDE + r'mcp_allow = [{ a = "\u0000" }]', "mcp_allow: has a NUL"),
    "an argument too long for exec": (CLAUDE + f'args = ["{"x" * 131072}"]', "args: is too long"),
    "the home of an unknown user": (CLAUDE + 'workdir = "~no-such-user/x"', "workdir: no home folder"),
    "a command without argv": ('harness = "command"', "argv: must name a program"),
    "a command with args": ('harness = "command"\nargv = ["a"]\nargs = ["b"]', "args: cannot be used"),
    "argv on an agent": (CLAUDE + 'argv = ["a"]', 'argv: needs harness = "command"'),
    "two prompts": (ONE_SHOT + 'prompt_file = "harness.toml"', "prompt_file: cannot be used with prompt"),
    "a blank prompt": (CLAUDE + 'prompt = " "\nmodel = "m"', "prompt: is blank"),
    "a prompt with no agent": ('cmd = "make"\nprompt = "go"', "prompt: needs an agent"),
    "a model with no prompt": (CLAUDE + 'model = "m"', "model: needs prompt"),
    "a first prompt on a one-shot": (ONE_SHOT + 'first_prompt = "hi"', "first_prompt: is for a terminal agent"),
    "resume with no agent": ('cmd = "make"\nresume = true', "resume: needs an agent"),
    "a check with no agent": ('cmd = "make"\ncheck = "true"', "check: needs an agent"),
    "a check as a list": (CLAUDE + 'check = ["make"]', "check: must be a string"),
    "a setup with no worktree": (CLAUDE + 'setup = "npm ci"', "setup: needs worktree = true"),
    "a budget under nothing": (CLAUDE + "daily_tokens = -1", "daily_tokens: must be from 0"),
    "a fraction of a run": (CLAUDE + "max_runs_per_day = 1.5", "max_runs_per_day: must be a whole number"),
    "a turn limit that Codex lacks": ('harness = "codex"\nprompt = "go"\nmax_turns = 3', "max_turns: Codex has no"),
    "a tool list that Crush lacks": (CRUSH + 'auto_accept = true\nallowed_tools = ["Read"]', "allowed_tools: a Crush"),
    "an agent that we do not know": ('harness = "pi"', "harness: the agent pi is not supported"),
    "an unquoted dot in the name": (CLAUDE + "[harness.a.v2]", "v2: unknown table"),
}


@pytest.mark.parametrize(("keys", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused_with_one_error_that_names_harness_and_key(load, keys, message):
    loaded = load(f"[harness.a]\n{keys}")
    (error,) = loaded.errors
    assert f": harness a: {message}" in str(error)
    assert loaded.config is None


EXCLUDED = {
    "hours on a scheduled harness": ('schedule = "@daily"', "operating_hours: cannot be used with schedule"),
    "hours on a project harness": ("[project]", "operating_hours: cannot be used in a project"),
    "a shutdown mode with triggers": (
        'triggers = ["path.x"]\nhours_shutdown = "graceful"',
        "hours_shutdown: cannot be used with triggers",
    ),
    "a cap with triggers": (
        'triggers = ["path.x"]\nhours_shutdown_timeout = "1m"',
        "hours_shutdown_timeout: cannot be used with triggers",
    ),
}


@pytest.mark.parametrize(("more", "message"), EXCLUDED.values(), ids=list(EXCLUDED))
def test_excluded(load, more, message):
    loaded = load(f'[harness.a]\n{GATED}prompt = "go"\n{more}')
    assert any(f": harness a: {message}" in str(error) for error in loaded.errors)


WARNED = {
    "a paid loop": (ONE_SHOT + 'restart = "unless-stopped"', "restart: runs the prompt again"),
    "a paid loop under hours that never close": (
        ONE_SHOT + 'restart = "always"\noperating_hours = "00:00-24:00"',
        "restart: runs the prompt again",
    ),
    "a Crush one-shot": (CRUSH, "auto_accept: it will not start: a one-shot of crush uses every tool"),
    "a Crush one-shot told to ask": (CRUSH + "auto_accept = false", "auto_accept: it will not start"),
    "a quiet Claude Code": (ONE_SHOT + "quiet = true", "quiet: Claude Code's progress is always logged"),
    "a foreign key": (CLAUDE + 'tmux_socket = "x"', "tmux_socket: ignored"),
    "a foreign quota": (CLAUDE + 'quota_group = "x"', "quota_group: ignored, as harnessgen parks nothing"),
    "a command line in cmd": ('cmd = "npm run dev"', "cmd: is taken as the name of one program"),
    "a missing env file": (CLAUDE + 'env_file = "gone.env"', "env_file: "),
}


@pytest.mark.parametrize(("keys", "message"), WARNED.values(), ids=list(WARNED))
def test_loads_with_a_warning(load, keys, message):
    loaded = load(f"[harness.a]\n{keys}")
    assert loaded.errors == []
    assert any(f": harness a: {message}" in str(warning) for warning in loaded.warnings)


UNSUPPORTED = {
    "a turn limit is an error": ("max_turns", "max_turns = 3", True),
    "a tool list is an error": ("allowed_tools", 'allowed_tools = ["Read"]', True),
    "approval by default is a warning": ("auto_accept", "", False),
    "a preference is a warning": ("quiet", "quiet = true", False),
}


@pytest.mark.parametrize(("key", "line", "refused"), UNSUPPORTED.values(), ids=list(UNSUPPORTED))
def test_a_key_that_the_agent_cannot_honour(load, monkeypatch, key, line, refused):
    monkeypatch.setattr(type(AGENTS["claude-code"]), "unsupported", lambda self, harness: {key: "it has no flag"})
    loaded = load(f"[harness.a]\n{ONE_SHOT}{line}")
    (problem,) = loaded.errors + loaded.warnings
    assert (problem.key, problem.problem, loaded.config is None) == (key, "it has no flag", refused)


def test_a_misplaced_secret_is_not_printed(load):
    loaded = load(f'[harness.a]\n{CLAUDE}env = {{ KEY = "SECRET" }}\nenv_file = {{ KEY = "SECRET" }}')
    assert len(loaded.errors) == 2
    assert "SECRET" not in repr(loaded)


@pytest.mark.parametrize("cmd", ["opencode", "~/.opencode/bin/opencode"])
def test_a_cmd_of_opencode_is_opencode_and_so_can_have_a_budget(load, cmd):
    harness = load(f'[harness.a]\ncmd = "{cmd}"\ndaily_cost_usd = 1').config.harnesses["a"]
    assert (harness.adapter, harness.daily_cost_usd) == ("opencode", 1)
