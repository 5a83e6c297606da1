"""The key `hosts`, which lets one config serve several machines."""

import os

from .document import Table


def is_elsewhere(table: Table) -> bool:
    """Whether a harness's table names only other machines. A name with no dot is compared with ours up to its first."""
    hosts, own = table.values.get("hosts"), os.uname().nodename.lower()
    if not (isinstance(hosts, list) and hosts and all(isinstance(host, str) for host in hosts)):
        return False
    return {own, own.partition(".")[0]}.isdisjoint(host.strip().lower() for host in hosts)


def sources_only_for_elsewhere(tables: list[Table]) -> set[str]:
    """Their secrets need not be on this machine."""

    def listed(*, elsewhere: bool) -> set[str]:
        lists = (table.values.get("triggers") for table in tables if is_elsewhere(table) is elsewhere)
        return {str(source) for sources in lists if isinstance(sources, list) for source in sources}

    return listed(elsewhere=True) - listed(elsewhere=False)
