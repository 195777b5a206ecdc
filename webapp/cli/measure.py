"""The `measure` command. Its options come from a measurement kind's settings, and it never starts Django."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from foodqc.errors import FoodQCError
from webapp.cli.options import PositiveFloat, paths_argument
from webapp.cli.session import exit_on_errors

if TYPE_CHECKING:
    from webapp.measurements.kinds.base import MeasurementKind
    from webapp.measurements.setting_fields import SettingField

_KIND_KEY = "foodqc.measurement_kind"


def _build_setting_option(kind: MeasurementKind, field: SettingField) -> click.Option:
    flag = f"--{field.name.replace('_', '-')}"
    option_type: click.ParamType | None
    if field.choices:
        option_type = click.Choice(list(field.choices))
    elif field.value_type is bool:
        option_type = None
        flag += "/" + kind.negative_flags.get(field.name, flag.replace("--", "--no-"))
    elif field.value_type is int:
        option_type = click.IntRange(*field.integer_bounds)
    else:
        option_type = click.FloatRange(field.minimum, field.maximum)
    help_text = f"{field.title}. {field.description}".strip()
    return click.Option([flag, field.name], type=option_type, default=field.default, show_default=True, help=help_text)


def _build_kind_option() -> click.Option:
    from webapp.measurements.kinds.base import DEFAULT_KIND_NAME, list_kinds

    kind_names = [kind.name for kind in list_kinds()]
    return click.Option(
        ["--kind"],
        type=click.Choice(kind_names),
        default=DEFAULT_KIND_NAME,
        show_default=True,
        expose_value=False,
        hidden=len(kind_names) == 1,
        help="What to measure. Combine it with --help to list that kind's options.",
    )


def _get_selected_kind(context: click.Context) -> MeasurementKind:
    from webapp.measurements.kinds.base import DEFAULT_KIND_NAME, get_kind

    return get_kind(context.meta.get(_KIND_KEY) or DEFAULT_KIND_NAME)


class MeasureCommand(click.Command):
    """Adds the options of the kind that `--kind` selects. They are built on use, so `foodqc --help` imports no kind."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        kind_parser = click.Command(None, params=[click.Option(["--kind"])], add_help_option=False)
        kind_context = kind_parser.make_context(None, list(args), ignore_unknown_options=True, allow_extra_args=True)
        ctx.meta[_KIND_KEY] = kind_context.params["kind"]
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from webapp.measurements.setting_fields import list_setting_fields

        # Click compares parameters by identity between calls, so each context builds them once.
        cache_key = f"{_KIND_KEY}.params"
        if cache_key not in ctx.meta:
            kind = _get_selected_kind(ctx)
            params = list(self.params)
            params += [_build_setting_option(kind, field) for field in list_setting_fields(kind.settings_type)]
            params.append(_build_kind_option())
            ctx.meta[cache_key] = [*params, *filter(None, [self.get_help_option(ctx)])]
        return ctx.meta[cache_key]


@click.command("measure", cls=MeasureCommand)
@paths_argument
@click.option("--px-per-mm", type=PositiveFloat(), help="Without it, areas are in pixels.")
def measure_images(paths: tuple[Path, ...], px_per_mm: float | None, **setting_values: object) -> None:
    """Measure the pores in photos, as CSV."""
    from foodqc.formats.bundle import collect_images
    from foodqc.formats.table_writer import write_csv
    from foodqc.parallel import map_in_threads
    from webapp.measurements.setting_fields import parse_settings

    kind = _get_selected_kind(click.get_current_context())
    settings = parse_settings(kind.settings_type, setting_values)
    metric_names: list[str] = []
    with collect_images(paths) as bundle:
        for file, values in map_in_threads(lambda file: kind.measure_file(file, settings, px_per_mm), bundle.files):
            if isinstance(values, FoodQCError):
                bundle.errors.append(str(values))
                continue
            if not metric_names:
                metric_names = list(values)
                write_csv(sys.stdout, [["image", *metric_names]])
            write_csv(sys.stdout, [[file.path, *map(values.get, metric_names)]])
    exit_on_errors(bundle.errors)
