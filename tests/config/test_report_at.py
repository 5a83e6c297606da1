"""`[daemon] report_at`."""

from datetime import time

import pytest


def test_it_is_a_time_of_day(load):
    assert load('[daemon]\nreport_at = "7:30"').config.report_at == time(7, 30)


@pytest.mark.parametrize("value", ['"24:00"', '"7"', '"07:30\\n"', '""', "730", "07:30:00"])
def test_anything_else_is_one_error_with_an_example(load, value):
    (error,) = load(f"[daemon]\nreport_at = {value}").errors
    assert "report_at" in str(error) and '"07:30"' in str(error)
