import contextlib
import os
import shutil
import sys

import jax
import numpy as np
import pytest
from hypothesis import settings

import discrepancy_core as dc
from discrepancy_core._verbs import registry

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def compilations():
    """A context that lists the programs compiled inside it."""

    @contextlib.contextmanager
    def watch():
        seen = []

        def listen(event, duration, **details):
            if event.endswith("backend_compile_duration"):
                seen.append(details)

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            yield seen
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)

    return watch


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a plugin of one module from its source, and returns a function that removes it."""
    names = []

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[discrepancy]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry._catalogue.cache_clear()
        names.append(name)

        def uninstall():
            (info / "entry_points.txt").unlink()
            registry._catalogue.cache_clear()

        return uninstall

    yield install
    registry._catalogue.cache_clear()
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def browser_page():
    """A page in headless Chromium, which may fetch nothing but local files."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program).new_page(offline=True)


@pytest.fixture(autouse=True, scope="session")
def share_compiled_programs(tmp_path_factory):
    """Most of the suite's time is compilation, and many methods compile to the same programs."""
    jax.config.update("jax_compilation_cache_dir", str(tmp_path_factory.mktemp("compiled")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture(autouse=True, scope="module")
def release_compiled_programs():
    """Thousands of live programs would use up the memory mappings that Linux allows a process."""
    yield
    jax.clear_caches()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Methods that train a critic share nearly all their code, and it is slow to run.

    So one of them gets every check of the kit by default, and the rest those that reach what is
    their own. `nox -s slow` runs the others.
    """
    own = {"own_discrepancy", "wrong_shape_raises", "transformations"}
    for item in (each for each in items if each.originalname == "test_contract"):
        name, check = (item.callspec.params[each] for each in ("name", "check"))
        trains = getattr(dc.method(name), "needs_critic", False) and name != "kl"
        if trains and check.__name__.removeprefix("check_") not in own:
            item.add_marker(pytest.mark.slow)


def pytest_configure():
    """Each worker gets cores of its own; XLA's threads would otherwise spin against each other."""

    worker, count = (os.environ.get(f"PYTEST_XDIST_WORKER{each}") for each in ("", "_COUNT"))
    if worker and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: int(count)] or cores)
