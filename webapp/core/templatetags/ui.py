"""Tags and filters that every template can use without loading them."""

import json
from functools import cache

from django import forms, template
from django.conf import settings
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from webapp.core import formatting
from webapp.core.charts import Chart
from webapp.core.tables import Cell, CellValue, Table

register = template.Library()
register.filter("exact", formatting.format_exact)
register.filter("format_value", formatting.format_value)
register.filter("number", formatting.format_number)
register.filter("p_value", formatting.format_p_value)
register.filter("percent", formatting.format_percent)


@cache
def _load_asset_manifest() -> dict[str, str]:
    return json.loads((settings.ASSETS / "manifest.json").read_text())


@register.simple_tag(name="asset")
def get_asset_url(name: str) -> str:
    """Return the content-hashed URL of the built asset `name`."""
    return static(_load_asset_manifest()[name])


@register.simple_tag(name="script")
def render_script(name: str) -> SafeString:
    """Return the script element for the entry point `static/src/pages/<name>.ts`."""
    return format_html('<script type="module" src="{}"></script>', get_asset_url(f"{name}.js"))


@register.simple_tag(name="icon")
def render_icon(name: str) -> SafeString:
    """Return the Tabler icon `name`, hidden from screen readers."""
    sprite_url = get_asset_url("icons.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite_url, name)


@register.filter(name="cell")
def render_cell(value: CellValue | Cell) -> SafeString:
    """Return the `td` element for `value`."""
    cell = value if isinstance(value, Cell) else Cell(value)
    content: str = formatting.format_value(cell.value) if cell.text is None else cell.text
    if cell.badge_colour:
        content = format_html('<span class="badge bg-{}-lt">{}</span>', cell.badge_colour, content)
    if cell.url:
        content = format_html('<a href="{}">{}</a>', cell.url, content)
    return format_html('<td class="wrap">{}</td>' if cell.wrap else "<td>{}</td>", content)


@register.inclusion_tag("parts/table.html", takes_context=True, name="table")
def render_table(
    context: template.Context, table: Table, title: str = "", empty_text: str = "", max_rows: int = 200
) -> dict[str, object]:
    """Render the first `max_rows` rows of `table` with download buttons, or `empty_text` if it has no rows."""
    rows = list(table.rows)
    return {
        "table": table,
        "rows": rows[:max_rows],
        "row_count": len(rows),
        "title": title,
        "empty_text": empty_text,
        "request": context["request"],
    }


@register.inclusion_tag("parts/downloads.html", takes_context=True, name="downloads")
def render_download_buttons(context: template.Context, table_name: str) -> dict[str, object]:
    """Render the links that download the current page's table `table_name`."""
    return {"request": context["request"], "csv_filename": f"{table_name}.csv", "xlsx_filename": f"{table_name}.xlsx"}


@register.inclusion_tag("parts/chart.html", name="chart")
def render_chart(chart: Chart, title: str, note: str = "") -> dict[str, object]:
    """Render a card in which the browser draws `chart`."""
    return {"spec": chart.to_json_object(), "title": title, "note": note}


def _get_widget_class(widget: forms.Widget) -> str:
    if isinstance(widget, forms.CheckboxInput):
        return "form-check-input"
    if isinstance(widget, forms.RadioSelect):
        return "choices"
    if isinstance(widget, forms.Select):
        return "form-select"
    return "form-range" if getattr(widget, "input_type", "") == "range" else "form-control"


@register.filter(name="control")
def render_control(field: forms.BoundField) -> SafeString:
    """Render the widget of `field` with Tabler's CSS classes."""
    css_class = _get_widget_class(field.field.widget)
    return field.as_widget(attrs={"class": f"{css_class} is-invalid" if field.errors else css_class})
