from dataclasses import replace

import pytest
from bench import Bench

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.model.config import Trigger
from harnessgen.controller.store.run_files import Setup
from harnessgen.controller.unit import run_folders


def test_only_its_own_marked_folders_that_fit_the_pattern_are_deleted(paths, tmp_path):
    runs = tmp_path / "runs"
    bench = Bench(prompt="go", triggers=(Trigger("gh"),), workdir=runs / "run.{{run.id}}", workdir_retain=2)
    harness = bench.harness
    for folder, owner in [("run.1", "a"), ("run.2", "b"), ("runs3", "a"), ("../run.4", "a"), ("run.5", None)]:
        (runs / folder).mkdir(parents=True)
        if owner:
            run_folders.mark(replace(harness, name=owner), runs / folder)
    (runs / "run.6").symlink_to(tmp_path / "run.4")
    run_folders.prune(paths, bench.decision.case, Setup(run=9, workdir=str(runs / "run.9")))
    assert len(list(runs.iterdir())) == 5
    bench.reload(workdir_retain=1)
    run_folders.prune(paths, bench.decision.case, Setup(run=9, workdir=str(runs / "run.9")))
    assert sorted(each.name for each in runs.iterdir()) == ["run.2", "run.5", "run.6", "runs3"]
    assert (tmp_path / "run.4" / run_folders.MARK).exists()


@pytest.mark.parametrize(("written", "filled"), [("{{event.sha?}}", ""), ("..{{event.sha?}}", "..")])
def test_a_value_that_is_absent_never_makes_the_folder_above_a_run_s(tmp_path, written, filled):
    harness = Bench(prompt="go", triggers=(Trigger("gh"),), workdir=tmp_path / written).harness
    with pytest.raises(Refusal, match="comes out as"):
        run_folders.make(harness, tmp_path / filled)
