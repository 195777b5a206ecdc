"""The `foodqc` command. Subcommands import their dependencies when they run, which keeps `--help` fast."""

import io
import sys

import click

from foodqc.errors import FoodQCError
from webapp.cli import admin, data, measure, models, panel, server

# Matched by module name, because importing their exception classes would slow every command's start-up.
BACKEND_ERROR_MODULES = ("django.db", "botocore")


class ErrorReportingGroup(click.Group):
    """Reports user, file system, database and storage errors as one line instead of a traceback."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click exits silently when the reader of stdout has closed the pipe.
        except (FoodQCError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except Exception as error:
            if not type(error).__module__.startswith(BACKEND_ERROR_MODULES):
                raise
            raise click.ClickException(f"The database or the storage failed: {str(error).splitlines()[0]}") from None


@click.group(cls=ErrorReportingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="foodqc")
def main() -> None:
    """FoodQC: photos and scores in, validated models and product rankings out.

    Data is stored in the directory named by FOODQC_HOME.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")


for module in (admin, data, measure, models, panel, server):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            main.add_command(command)
