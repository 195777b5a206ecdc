"""Commands for an installation's administrator."""

from pathlib import Path

import click

from foodqc.errors import FoodQCError
from webapp.cli import session
from webapp.cli.progress import ProgressBar


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def back_up_installation(file: Path) -> None:
    """Write everything to one archive. The server may keep running."""
    session.setup_django()
    from webapp.backups.backup import write_backup

    with ProgressBar() as report_progress:
        errors = write_backup(file, report_progress)
    click.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")
    session.exit_on_errors(errors)


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace the existing data. A backup of it is kept.")
def restore_installation(file: Path, replace: bool) -> None:
    """Load a backup, onto any database and storage."""
    session.setup_django()
    from webapp.backups.restore import restore_backup

    with ProgressBar() as report_progress:
        replaced_data_path = restore_backup(file, replace, report_progress)
    suffix = f" The replaced data is in {replaced_data_path}." if replaced_data_path else ""
    click.echo(f"Restored {file}.{suffix}")


@click.command("check")
@click.option("--deploy", is_flag=True, help="Check the settings for HTTPS too.")
def check_installation(deploy: bool) -> None:
    """Check every photo and model file against its hash."""
    session.setup_django()
    from django.core import checks

    from webapp.backups.stored_files import audit_stored_files
    from webapp.core.formatting import format_count

    with ProgressBar() as report_progress:
        file_count, errors = audit_stored_files(report_progress)
    if deploy:
        messages = checks.run_checks(include_deployment_checks=True)
        errors += [str(message) for message in messages if not message.is_silenced()]
    outcome = format_count(len(errors), "problem") if errors else "no problems"
    click.echo(f"Checked {file_count:,} files: {outcome}.")
    session.exit_on_errors(errors)


@click.command("migrate")
def migrate_database() -> None:
    """Create or upgrade the database. Other commands do so too."""
    session.setup_django()
    click.echo("The database is up to date.")


@click.command("weights")
@click.option("--alexnet", is_flag=True, help="Also fetch AlexNet's, which come from torchvision's host.")
def download_weights(alexnet: bool) -> None:
    """Fetch the pretrained weights in advance, for a site with no internet."""
    from foodqc.runtime import pretrained

    repositories = list(pretrained.PINS)
    if alexnet:
        repositories.append(pretrained.ALEXNET)
    errors = []
    for repository in repositories:
        try:
            click.echo(f"{repository} {pretrained.fetch_weights(repository)}")
        except FoodQCError as error:
            errors.append(str(error))
    session.exit_on_errors(errors)


@click.command("password")
@click.argument("username")
@click.password_option(help="Prompted for when not given.")
def change_password(username: str, password: str) -> None:
    """Set an account's password."""
    session.setup_django()
    from django.contrib.auth.password_validation import validate_password
    from django.core.exceptions import ValidationError

    from webapp.accounts.services import set_password

    user = session.get_user(username)
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise click.ClickException(" ".join(error.messages)) from None
    set_password(user, password, "Password set on the command line")
    click.echo(f"The password of {user} is changed.")
