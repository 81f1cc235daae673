"""The `hillrace` command. Each subcommand imports its machinery when it runs, which keeps `--help` quick."""

import sys

import typer

from hillrace.cli import results

app = typer.Typer(
    help="Compare continuous black-box optimizers: generate problems, run, tune, rank and report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(results.report)
app.command()(results.export)
app.command()(results.rank)


def main() -> None:
    """Run the command line; a mistake in the user's input is one message and exit status 2."""
    try:
        app(prog_name="hillrace")
    except (ValueError, TypeError, OSError) as mistake:
        print(f"hillrace: {mistake}", file=sys.stderr)
        sys.exit(2)
