"""A commit's subject, as a view gets it."""

import subprocess

from harnessgen.controller.views.commits import made_in

# `git commit` would mend the bytes, so the commit is written whole.
SCRIPT = r"""
git init -q -b main; who='a <a@example.org> 1700000000 +0000'
id=$(printf 'tree %s\nauthor %s\ncommitter %s\n\ncaf\351\n' "$(git write-tree)" "$who" "$who" |
    git hash-object -t commit -w --stdin)
git -c user.name=a -c user.email=a@example.org update-ref -m 'commit: x' HEAD "$id"
"""


def test_bytes_that_are_not_utf_8_become_text(tmp_path):
    subprocess.run(["sh", "-ec", SCRIPT], cwd=tmp_path, check=True)
    assert [each.subject for each in made_in(tmp_path)] == ["caf\ufffd"]
