"""`nox -l` lists the sessions. `tests` and `lint` are what CI runs."""

import shutil
import subprocess
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["tests", "lint"]

ROOT = Path(__file__).parent
PLUGINS = sorted(each.parent for each in ROOT.glob("plugins/*/pyproject.toml"))


def group(name: str) -> list[str]:
    return list(nox.project.dependency_groups(nox.project.load_toml(ROOT / "pyproject.toml"), name))


def install(session: nox.Session, *extras: str) -> None:
    editable = [word for path in (ROOT, *PLUGINS) for word in ("-e", str(path))]
    session.install(*editable, *extras)


@nox.session
def tests(session: nox.Session) -> None:
    """The tests of the core, every plugin and the docs."""
    install(session, *group("test"))
    session.run("pytest", *(session.posargs or ["-q", "-n", "2", "--dist", "loadfile"]))


@nox.session(python=["3.12", "3.13"])
def pythons(session: nox.Session) -> None:
    """The same on newer Pythons, which resolve a newer JAX."""
    tests(session)


@nox.session
def lint(session: nox.Session) -> None:
    """Style, types and the direction of imports."""
    install(session, *group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("pyright")
    session.run("lint-imports")


@nox.session(venv_backend="venv")
def benchmarks(session: nox.Session) -> None:
    """Time and peak memory beside each peer. Name cases after `--` to run only those."""
    install(session, *group("benchmark"))
    session.run("python", "tests/benchmarks/run.py", *session.posargs)


@nox.session
@nox.parametrize(
    "name",
    [
        nox.param(each, id=each)
        for each in ("power", "projections", "modes", "estimates", "critics")
    ],
)
def study(session: nox.Session, name: str) -> None:
    """A long measurement of accuracy, for the docs."""
    install(session, *group("studies"))
    session.run("python", f"tests/studies/{name}.py", *session.posargs)


@nox.session(venv_backend="venv")
def packaging(session: nox.Session) -> None:
    """Each plugin installs and runs outside the checkout: by pip and uv, from wheels and git."""
    session.install("uv")
    scratch = Path(session.create_tmp()).resolve()
    wheels, repository = scratch / "wheels", f"git+{ROOT.resolve().as_uri()}"
    shutil.rmtree(wheels, ignore_errors=True)
    session.run("pip", "wheel", "-q", "-w", wheels, ROOT, *PLUGINS)
    installs = [
        (plugin.name, ["--no-index", "--find-links", wheels, f"discrepancy-plugins-{plugin.name}"])
        for plugin in PLUGINS
    ]
    installs.append(("wgan", [repository, f"{repository}#subdirectory=plugins/wgan"]))
    session.chdir(scratch)
    for name, arguments in installs:
        for tool in (
            ["pip", "--python", "env", "install"],
            ["uv", "pip", "install", "--python", "env"],
        ):
            session.run("python", "-m", "venv", "--clear", "--without-pip", "env")
            session.run(*tool, "-q", *arguments)
            subprocess.run(
                [scratch / "env/bin/python", ROOT / "tests/installed.py", name], check=True
            )
