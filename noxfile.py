"""`nox -l` lists the sessions. CI runs those that a bare `nox` does."""

import os
import shutil
import subprocess
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["tests", "slow", "lint", "docs", "oldest", "newest"]

ROOT = Path(__file__).parent
PLUGINS = {each.parent.name: each.parent for each in sorted(ROOT.glob("plugins/*/pyproject.toml"))}
STUDIES = (
    "power projections modes estimates critics information intervals changes gate tables scaling "
    "timings table_sizes classifier dependent_rows evaluation conditional monitor segments "
    "ranking watch"
)
QUICK = "tests/test_quick.py", "tests/test_format_1.py", "tests/test_format_2.py"
# Virtual devices slow every test by a quarter, so only those that need them get them.
FOUR_DEVICES = {"JAX_NUM_CPU_DEVICES": "4"}


def group(name: str) -> list[str]:
    return list(nox.project.dependency_groups(nox.project.load_toml(ROOT / "pyproject.toml"), name))


def install(session: nox.Session, *extras: str) -> None:
    editable = [word for path in (ROOT, *PLUGINS.values()) for word in ("-e", str(path))]
    session.install(*editable, *extras)


def test(session: nox.Session, *selection: str, env: dict[str, str] | None = None) -> None:
    together = "load" if selection and selection[0].endswith(".py") else "loadfile"
    session.run("pytest", "-q", "-n2", "--dist", together, *(session.posargs or selection), env=env)


def peer(session: nox.Session, *requirements: str) -> str:
    """The Python of another environment, for a peer whose pins clash with ours."""
    folder = Path(session.create_tmp()).resolve() / "peer"
    session.run("python", "-m", "venv", "--clear", folder)
    session.run(folder / "bin/pip", "install", "-q", *requirements, external=True)
    return str(folder / "bin/python")


@nox.session
def tests(session: nox.Session) -> None:
    """The core, every plugin, the tutorial's plugin, the examples and the docs' code."""
    install(session, "-e", "examples/plugin", *group("test"))
    test(session)


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that `tests` leaves out for time."""
    install(session, *group("test"))
    test(session, "-m", "slow", "--ignore", "tests/test_hosts.py", "tests", "plugins")
    if not session.posargs:
        test(session, "tests/test_meshes.py", env=FOUR_DEVICES)
        # Not under xdist: both hosts would inherit one worker's core, and wait on each other there.
        session.run("pytest", "-q", "-m", "slow", "tests/test_hosts.py")


@nox.session
def lint(session: nox.Session) -> None:
    """Style, types and the direction of imports."""
    install(session, *group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("pyright")
    session.run("lint-imports")


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual into site/. A warning fails it."""
    session.install(*group("docs"))
    session.run("mkdocs", "build", "--strict")


@nox.session(python=["3.11", "3.12", "3.13"])
def pythons(session: nox.Session) -> None:
    """All of `tests`, with the JAX that each Python resolves."""
    tests(session)


@nox.session(python="3.11", venv_backend="uv")
def oldest(session: nox.Session) -> None:
    """A quick selection on the lowest declared versions. `-- tests plugins` runs everything."""
    install(session, "--resolution", "lowest-direct")
    session.install(*group("test"))
    test(session, *QUICK, env=FOUR_DEVICES)


@nox.session(python="3.13")
def newest(session: nox.Session) -> None:
    """The same selection on the newest Python and JAX."""
    install(session, *group("test"))
    test(session, *QUICK, env=FOUR_DEVICES)


@nox.session
def float64(session: nox.Session) -> None:
    """Every verb with JAX in double precision."""
    install(session, *group("test"))
    chosen = "tests/test_quick.py", "tests/test_back_ends.py", "tests/test_meshes.py"
    test(session, *chosen, env=FOUR_DEVICES | {"JAX_ENABLE_X64": "1"})


@nox.session
def devices(session: nox.Session) -> None:
    """One device against four virtual ones."""
    install(session, *group("test"))
    test(session, "tests/test_meshes.py", env=FOUR_DEVICES)


@nox.session
def hosts(session: nox.Session) -> None:
    """Two processes on loopback."""
    install(session, *group("test"))
    session.run("pytest", "-q", "-m", "", "tests/test_hosts.py")


@nox.session(venv_backend="uv")
@nox.parametrize("name", [nox.param(each, id=each) for each in PLUGINS])
def alone(session: nox.Session, name: str) -> None:
    """A plugin from its wheel, outside the checkout, with only what it declares."""
    # The workspace would otherwise link the sources instead of building them.
    session.install("--no-sources", *map(str, needed_by(name)))
    session.chdir(session.create_tmp())
    session.run("python", ROOT / "tests/installed.py", name)


def needed_by(name: str) -> set[Path]:
    declared = " ".join(
        nox.project.load_toml(PLUGINS[name] / "pyproject.toml")["project"]["dependencies"]
    )
    siblings = [each for each in PLUGINS if f"discrepancy-plugins-{each}>" in declared]
    return {ROOT, PLUGINS[name]}.union(*map(needed_by, siblings))


@nox.session
def gpu(session: nox.Session) -> None:
    """All tests on an NVIDIA GPU, then its three speed targets."""
    if (
        not shutil.which("nvidia-smi")
        or subprocess.run(["nvidia-smi", "-L"], check=False).returncode
    ):
        session.skip("There is no NVIDIA GPU here, so nothing was tested or measured")
    install(session, "-e", ".[cuda13]", *group("test"), *group("benchmark"))
    shared = {"JAX_PLATFORMS": "cuda,cpu", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    session.run("python", "tests/benchmarks/run.py", "accelerator", env=shared)
    test(session, "tests", "plugins", env=shared)


@nox.session
def tpu(session: nox.Session) -> None:
    """All tests on a TPU."""
    if not ("TPU_ACCELERATOR_TYPE" in os.environ or any(Path("/dev").glob("accel[0-9]*"))):
        session.skip("There is no TPU here, so nothing was tested")
    install(session, "-e", ".[tpu]", *group("test"))
    session.run(
        "pytest", "-q", *(session.posargs or ["tests", "plugins"]), env={"JAX_PLATFORMS": "tpu,cpu"}
    )


@nox.session(venv_backend="venv")
def embeddings(session: nox.Session) -> None:
    """The example that downloads a text model."""
    install(session, *group("test"), "torch==2.13.0", "sentence-transformers")
    session.run("pytest", "-q", "tests/test_examples.py", "-k", "text_drift")


@nox.session(venv_backend="venv")
def benchmarks(session: nox.Session) -> None:
    """Time and peak memory beside each peer. Name cases after `--` to run only those."""
    install(session, *group("benchmark"))
    evidently = {"EVIDENTLY_PYTHON": peer(session, "evidently", "pandas<3")}
    session.run("python", "tests/benchmarks/run.py", *session.posargs, env=evidently)


@nox.session(python="3.11")
def beyond_normal(session: nox.Session) -> None:
    """The 40 tasks of benchmark-mi, beside its InfoNCE."""
    install(session)
    pins = "jax==0.4.23", "jaxlib==0.4.23", "scipy<1.12", "setuptools<80"
    python, tasks = peer(session, "benchmark-mi", *pins), Path(session.create_tmp(), "tasks")
    session.run(python, "tests/studies/beyond_normal_peer.py", tasks, "2", external=True)
    session.run("python", "tests/studies/beyond_normal.py", tasks)


@nox.session
def tables_peer(session: nox.Session) -> None:
    """The study `tables` for adversarial random forests, which need an older NumPy."""
    session.install("arfpy==0.1.1", "numpy<2.4", "pandas<3")
    session.run("python", "tests/studies/tables.py", "--peer", "arf", *session.posargs)


@nox.session
@nox.parametrize("name", [nox.param(each, id=each) for each in STUDIES.split()])
def study(session: nox.Session, name: str) -> None:
    """A long measurement, for the docs."""
    install(session, *group("studies"))
    session.run("python", f"tests/studies/{name}.py", *session.posargs)


@nox.session(venv_backend="venv")
def release(session: nox.Session) -> None:
    """Build every distribution into dist/, and install by name from there as from an index."""
    session.install("uv", "twine")
    dist, scratch = ROOT / "dist", Path(session.create_tmp()).resolve()
    shutil.rmtree(dist, ignore_errors=True)
    session.run("uv", "build", "-q", "--all-packages", "--no-create-gitignore", "-o", dist)
    session.run("twine", "check", "--strict", *dist.iterdir())
    # With every dependency at hand, no name is looked up on an index.
    session.run("pip", "download", "-q", "-d", scratch / "wheels", *dist.glob("*.whl"))
    by_name = ["--no-index", "--find-links", scratch / "wheels"]
    repository = f"git+{ROOT.resolve().as_uri()}"
    pip, uv = ["pip", "--python", "env", "install"], ["uv", "pip", "install", "--python", "env"]
    session.chdir(scratch)
    for name, command in (
        ("wgan", [*pip, *by_name, "discrepancy-plugins-wgan"]),
        ("workbench", [*uv, *by_name, "discrepancy-plugins-workbench"]),
        ("wgan", [*pip, repository, f"{repository}#subdirectory=plugins/wgan"]),
        ("wgan", [*uv, repository, f"{repository}#subdirectory=plugins/wgan"]),
    ):
        session.run("python", "-m", "venv", "--clear", "--without-pip", "env")
        session.run(*command, "-q")
        session.run(scratch / "env/bin/python", ROOT / "tests/installed.py", name, external=True)
