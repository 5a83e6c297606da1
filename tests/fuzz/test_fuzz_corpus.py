import pytest
from fuzz_targets import TARGETS, seeds

INPUTS = {f"{name}-{number}": (name, data) for name in TARGETS for number, data in enumerate(seeds(name))}


@pytest.mark.parametrize(("name", "data"), INPUTS.values(), ids=list(INPUTS))
def test_the_targets_checks_hold(tmp_path, name, data):
    TARGETS[name](data, tmp_path)
