"""The `panel` command, which needs no study and does not set up Django."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from webapp.cli.options import TableOptionValues, add_table_options
from webapp.cli.session import exit_on_errors

if TYPE_CHECKING:
    from foodqc.sensory.report import AttributeReport


@click.command("panel")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--assessor", "assessor_column", metavar="COL")
@click.option("--product", "product_columns", metavar="COL", multiple=True, help="Give it twice to join two columns.")
@click.option("--replicate", "replicate_column", metavar="COL")
@click.option(
    "--ignore", "ignored_columns", metavar="COL", multiple=True, help="A numeric column that is not an attribute."
)
@click.option("--model", type=click.Choice(["mixed", "sessions", "oneway"]), default="mixed", show_default=True)
@click.option(
    "--test", "post_hoc_test", type=click.Choice(["tukey", "lsd", "duncan"]), default="tukey", show_default=True
)
@click.option("--json", "as_json", is_flag=True, help="Print everything, with pairs, assessors and the PCA.")
@add_table_options
def analyze_panel_sheet(
    file: Path,
    assessor_column: str | None,
    product_columns: tuple[str, ...],
    replicate_column: str | None,
    ignored_columns: tuple[str, ...],
    model: str,
    post_hoc_test: str,
    as_json: bool,
    **table_option_values: Unpack[TableOptionValues],
) -> None:
    """Analyse a sheet of sensory panel scores."""
    from foodqc.formats.panel_sheets import read_panel_sheet
    from foodqc.formats.table_reader import read_table
    from foodqc.formats.tables import TableOptions
    from foodqc.io.files import File
    from foodqc.sensory.analysis import ANOVA_MODELS
    from foodqc.sensory.report import build_panel_report
    from foodqc.stats.post_hoc import POST_HOC_TESTS

    column_roles = dict.fromkeys(product_columns, "product") | dict.fromkeys(ignored_columns, "ignore")
    if assessor_column:
        column_roles[assessor_column] = "assessor"
    if replicate_column:
        column_roles[replicate_column] = "replicate"
    table_options = TableOptions.model_validate({name: value for name, value in table_option_values.items() if value})
    sheet = read_panel_sheet(read_table(File.from_disk(file), table_options), column_roles)
    # An analysis that omitted the unreadable cells would be misleading.
    exit_on_errors(sheet.errors)
    for warning in sheet.warnings:
        click.echo(warning, err=True)

    report = build_panel_report(sheet.scores, model, post_hoc_test)
    if as_json:
        click.echo(json.dumps(report.to_json_object(), ensure_ascii=False))
        return
    test_name = POST_HOC_TESTS[post_hoc_test]
    click.echo(f"{ANOVA_MODELS[model]}. Products that share a letter do not differ by {test_name} at 5%.")
    product_width = max(map(len, sheet.scores.products.names))
    for attribute_name, attribute_report in report.attributes.items():
        _print_attribute_report(attribute_name, attribute_report, product_width)


def _print_attribute_report(attribute_name: str, report: AttributeReport, product_width: int) -> None:
    """Print the F test, and then the products by descending mean, with names padded to `product_width`."""
    if report.f_statistic is None:
        click.echo(f"\n{attribute_name}: cannot be tested")
    else:
        click.echo(f"\n{attribute_name}: F = {report.f_statistic:.2f}, p = {report.p_value:.3g}")
    for product, mean in sorted(report.means.items(), key=lambda entry: -entry[1]):
        standard_error = report.standard_errors[product]
        error_text = f" ± {standard_error:.2f}" if standard_error else ""
        click.echo(f"  {product:<{product_width}} {mean:8.2f}{error_text}  {report.letters[product]}")
