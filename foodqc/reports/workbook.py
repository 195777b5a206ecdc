"""Lays out a report as an XLSX workbook."""

import io
from collections.abc import Sequence

from foodqc.formats.table_writer import WorkbookWriter
from foodqc.reports.content import Block, Gallery, Heading, IntervalPlot, ReportTable, TimelinePlot
from foodqc.reports.plots import render_plot

_ROWS_PER_INCH = 4.8
_ROWS_PER_IMAGE = 17


def _insert_image(writer: WorkbookWriter, filename: str, content: bytes, description: str, row_count: int) -> None:
    options = {"image_data": io.BytesIO(content), "description": description}
    writer.sheet.insert_image(writer.row_index, 0, filename, options)
    writer.row_index += row_count


def _write_block(writer: WorkbookWriter, block: Block) -> None:
    match block:
        case Heading():
            if not block.is_subheading:
                writer.start_sheet(block.text, numbered=True)
            writer.write_rows([[block.text]], bold_first_row=True)
        case ReportTable():
            writer.write_rows([block.columns, *block.values, [block.note], []], bold_first_row=True)
        case IntervalPlot() | TimelinePlot():
            plot = render_plot(block)
            _insert_image(writer, "plot.png", plot.png, block.x_label, round(plot.height_inches * _ROWS_PER_INCH) + 2)
        case Gallery():
            for image in block.images:
                writer.write_rows([[image.caption]])
                _insert_image(writer, "photo.jpg", image.jpeg, image.caption, _ROWS_PER_IMAGE)
        case str():
            writer.write_rows([[block]])


def write_workbook(title: str, blocks: Sequence[Block]) -> bytes:
    """Return an XLSX file with one sheet for each main heading."""
    with WorkbookWriter() as writer:
        writer.start_sheet("About", numbered=True)
        writer.write_rows([[title]], bold_first_row=True)
        for block in blocks:
            _write_block(writer, block)
    return writer.output.getvalue()
