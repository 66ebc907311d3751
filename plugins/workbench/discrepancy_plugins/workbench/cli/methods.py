"""`discrepancy methods`."""

from argparse import ArgumentParser, Namespace

from ..report.terminal import aligned
from .arguments import Commands, add_command
from .ending import Outcome

_COMMAND_OF_VERB = {"estimate": "estimate", "mutual_information": "mi", "fit": "fit"}


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    return add_command(commands, "methods", "list the installed methods", "")


def run(given: Namespace) -> Outcome:
    """List each method with its plugin and the commands that take it."""
    import discrepancy_core as dc

    rows = [("method", "plugin", "commands", "summary")]
    for name, info in dc.methods().items():
        commands = " ".join(filter(None, map(_COMMAND_OF_VERB.get, info.verbs)))
        rows.append((name, info.distribution, commands, info.summary))
    return Outcome(aligned(rows))
