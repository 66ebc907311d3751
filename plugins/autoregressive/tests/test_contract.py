import pytest

from discrepancy_core.testing import cases


@pytest.mark.parametrize(("name", "check"), cases("discrepancy-plugins-autoregressive"))
def test_contract(name, check):
    check(name)
