"""What the tests of `doctor --tonight` share."""

from host import HOME
from real_agents import hours_from_now

CLAUDE, CODEX, OPENCODE, CRUSH = "claude-code", "codex", "opencode", "crush"
ALONE = {
    CLAUDE: ["--permission-mode", "auto"],
    CODEX: ["--sandbox", "workspace-write", "--ask-for-approval", "never"],
    OPENCODE: ["--auto"],
    CRUSH: ["--yolo"],
}
IDENTITY = "git config --global user.name Dev; git config --global user.email dev@example.org"
_OF_EVERY_HOST = ("notifications-unsent", "nothing-to-do", "limit-telemetry-missing")


def repository(host, folder, script=":"):
    host.sh(f"mkdir -p {folder}; cd {folder}; git init -qb main; echo 1 >f; {script}; git add .; git commit -qm First")
    return f"{HOME}/{folder}"


def for_tonight(account, name, **keys):
    """A harness that is out of hours, and by default asks nobody."""
    usual = {"operating_hours": hours_from_now(2, 6)} | ({} if "prompt" in keys else {"args": ALONE[account.adapter]})
    return account.harness(name, **usual | keys)


class Verdict:
    def __init__(self, host, *options):
        answer = host.json("doctor", "--tonight", *options, status=None, timeout=900)
        self.findings = [each for each in answer["findings"] if each["id"] not in _OF_EVERY_HOST]
        self.of = {each["harness"]: each for each in answer["tonight"]}

    def ids(self, *severities):
        """By harness, of errors unless other severities are given."""
        wanted = [each for each in self.findings if each["severity"] in (severities or ("error",))]
        return {name: ids for name in self.of if (ids := {each["id"] for each in wanted if each["harness"] == name})}

    def finding(self, name, id):
        (found,) = (each for each in self.findings if (each["harness"], each["id"]) == (name, id))
        return found

    def fix(self, name, id):
        """The first command in its hint."""
        return self.finding(name, id)["hint"].split("`")[1]
