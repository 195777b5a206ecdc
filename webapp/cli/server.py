"""Commands that run the web server, the workers and the scheduler."""

import os
from collections.abc import Callable

import click

from webapp.cli.session import setup_django


def add_address_options[F: Callable[..., None]](command: F) -> F:
    """Add `--host` and `--port` to `command`."""
    add_port = click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
    add_host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
    return add_port(add_host(command))


@click.command("serve")
@add_address_options
def run_service(host: str, port: int) -> None:
    """Run the web server and the workers until Ctrl+C."""
    setup_django(is_serving=True)
    from webapp.cli import supervisor

    supervisor.supervise_processes(supervisor.create_listener(host, port))


@click.command("demo")
@add_address_options
def run_demo(host: str, port: int) -> None:
    """Create the demo studies once, print their sign-ins, and serve."""
    setup_django(is_serving=True)
    from webapp.cli import supervisor
    from webapp.demo.accounts import create_accounts, describe_password
    from webapp.demo.studies import create_demo_studies

    # The port is bound first, so that a conflict is reported before the studies are generated.
    listener = supervisor.create_listener(host, port)
    users = create_accounts()
    create_demo_studies(users, lambda message: click.echo(message, err=True))
    click.echo("Demo sign-ins:")
    for user in users.values():
        click.echo(f"  {user.username:<15} {describe_password(user)}")
    supervisor.supervise_processes(listener)


@click.command("web")
@add_address_options
def run_web_server(host: str, port: int) -> None:
    """Run only the web server. Workers and a scheduler must run separately."""
    setup_django(is_serving=True)
    from webapp.cli import processes, supervisor

    listener = supervisor.create_listener(host, port)
    listener.set_inheritable(True)
    supervisor.print_startup_message(host, port)
    command = processes.build_web_command(listener.fileno())
    os.execv(command[0], command)


@click.command("scheduler")
def run_scheduler() -> None:
    """Requeue lost jobs and delete expired files. One scheduler is enough for any number of workers."""
    setup_django(is_serving=True)
    from webapp.cli import supervisor

    supervisor.run_maintenance_loop()


@click.command("worker")
@click.argument("queues", nargs=-1, required=True, type=click.Choice(["ingest", "train", "infer", "assist"]))
def run_worker(queues: tuple[str, ...]) -> None:
    """Run one more worker for these queues."""
    from webapp import home
    from webapp.cli import processes

    home.mark_served(home.get_home_directory())
    command = processes.build_worker_command(*queues)
    os.execv(command[0], command)


@click.command("ping")
def check_health() -> None:
    """Fail unless the database and the queue respond."""
    setup_django()
    from webapp.jobs import broker

    if not broker.declare_queues():
        raise click.ClickException("The queue does not respond.")
