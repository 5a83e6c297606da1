"""Tables and keys that are known but not acted on. Each is named by its kind of table ("" is the top level)."""

_NOT_YET = {
    "": "path project defaults",
    "harness": "schedule triggers timeout on_overlap catch_up keep_runs closed_on daily_tokens max_runs_per_day",
    "profile": "operating_hours hours_shutdown hours_shutdown_timeout closed_on",
}
_NEVER = {"": "webhook channel"}

# The Harness project's own. They only warn, so that its files load as they are.
_IGNORED = {
    "": "telemetry",
    "harness": "harvest_trajectory mcp_allow export_telemetry tmux_socket transcripts",
    "daemon": "otel_endpoint compress_logs log_level log_file scrollback",
}
_IGNORED_SPENDING = {"": "budget", "harness": "max_tokens max_cost_usd daily_cost_usd"}


def inactive_names(section: str) -> list[str]:
    tables = (_NOT_YET, _NEVER, _IGNORED, _IGNORED_SPENDING)
    return [name for table in tables for name in table.get(section, "").split()]


def why_refused(section: str, name: str) -> str | None:
    if name in _NOT_YET.get(section, "").split():
        return "not supported yet"
    if name in _NEVER.get(section, "").split():
        return "not supported"
    return None


def why_ignored(section: str, name: str) -> str | None:
    if name in _IGNORED_SPENDING.get(section, "").split() or (section == "harness" and name.startswith("quota_")):
        return "ignored, so this spending limit is not enforced"
    if name in _IGNORED.get(section, "").split() or section == "server":
        return "ignored, as harnessgen has no such feature"
    return None
