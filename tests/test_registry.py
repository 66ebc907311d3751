import subprocess
import sys

import pytest

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins import wgan

OFFER = """
import discrepancy_core as dc
@dc.hookimpl
def discrepancy_methods():
    return {%r: lambda: dc.Objective(dc.KL())}
"""


def test_a_name_builds_what_the_plugin_does():
    assert dc.method("wgan-gp", penalty=3.0) == wgan.wgan_gp(penalty=3.0) != wgan.wgan_gp()
    info = dc.methods()["wgan-gp"]
    assert info.distribution == "discrepancy-plugins-wgan" and "gradient penalty" in info.summary
    assert info.verbs == ("estimate", "two_sample_test", "fit")


def test_mistakes_name_the_way_out():
    with pytest.raises(ValueError, match=r"Did you mean 'wgan-gp'.*pip install"):
        dc.method("WGAN_GP")
    with pytest.raises(TypeError, match="settings: penalty"):
        dc.method("wgan-gp", weight=1.0)
    with pytest.raises(ValueError, match="only two_sample_test"):
        dc.fit([1, 2], "mmd-fuse")
    with pytest.raises(TypeError, match="A method is"):
        dc.estimate([1, 2], [1, 2], dc.KL)


def test_a_broken_plugin_leaves_the_others(install):
    install("broken", "import no_such_module")
    install("sound", OFFER % "sound")
    with pytest.warns(UserWarning, match="broken failed to load.*no_such_module"):
        assert {"sound", "mmd"} <= set(dc.methods())
    with pytest.raises(ValueError, match="broken failed to load"):
        dc.method("its-method")


def test_a_name_offered_twice_is_refused_alone(install):
    install("rival", OFFER % "mmd")
    with pytest.raises(ValueError, match="offered by rival and discrepancy-plugins-mmd"):
        dc.method("mmd")
    with pytest.warns(UserWarning, match="rival"):
        assert "energy" in dc.methods()


def test_importing_loads_no_plugin_and_starts_no_backend():
    code = """
import sys, discrepancy_core as dc, jax
assert not [name for name in sys.modules if name.startswith("discrepancy_plugins")]
from discrepancy_plugins import fgan, gan, mmd, wgan
jax.config.update("jax_num_cpu_devices", 3)  # refused once a backend has started
assert len(jax.devices("cpu")) == 3
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_permutations_ranks_and_files_need_no_jax():
    code = """
import sys, discrepancy_core as dc
from discrepancy_core import extend
dc.Units, dc.Sample, dc.p_value, extend.atomic_write, extend.middle_ranks, extend.rank_transform
extend.host_rng(3).random()
assert "jax" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_each_public_name_has_one_home():
    for name in extend.__all__:
        getattr(extend, name)
        assert not hasattr(dc, name)
    assert not [name for name in dc.__all__ if hasattr(extend, name)]
