"""Lays out a report as an A4 PDF."""

import io
from collections.abc import Container, Iterator, Sequence
from functools import cache
from html import escape
from itertools import batched, groupby
from pathlib import Path

import matplotlib
from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import cidfonts, pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas

from foodqc.reports.content import Block, Gallery, Heading, IntervalPlot, ReportTable, TimelinePlot
from foodqc.reports.plots import WIDTH_INCHES, render_plot

_POINTS_PER_INCH = 72
_CONTENT_WIDTH_PT = _POINTS_PER_INCH * WIDTH_INCHES
_FRAME_PADDING_PT = 6
_MARGIN_PT = (A4[0] - _CONTENT_WIDTH_PT) / 2 - _FRAME_PADDING_PT
_MAX_TABLE_ROWS = 60
_MAX_TABLE_COLUMNS = 9
_GALLERY_COLUMNS = 4
_REGULAR_FONT = "DejaVuSans"
_BOLD_FONT = "DejaVuSans-Bold"
_CHINESE_FONT = "STSong-Light"
_KOREAN_FONT = "HYGothic-Medium"
_SECONDARY_COLOUR = "#59626f"
_HEADING_COLOUR = "#0b6b5d"
_ALL_CELLS = ((0, 0), (-1, -1))
_TABLE_STYLE = [
    ("LINEBELOW", *_ALL_CELLS, 0.3, "#cbd0d6"),
    ("BACKGROUND", (0, 0), (-1, 0), "#e7f2f0"),
    ("VALIGN", *_ALL_CELLS, "TOP"),
    ("LEFTPADDING", *_ALL_CELLS, 3),
    ("RIGHTPADDING", *_ALL_CELLS, 3),
]


@cache
def _register_fonts() -> Container[int]:
    """Register the fonts, and return the code points that the regular font covers."""
    font_directory = Path(matplotlib.get_data_path(), "fonts", "ttf")
    fonts = [ttfonts.TTFont(name, font_directory / f"{name}.ttf") for name in (_REGULAR_FONT, _BOLD_FONT)]
    for font in [*fonts, *map(cidfonts.UnicodeCIDFont, (_CHINESE_FONT, _KOREAN_FONT))]:
        pdfmetrics.registerFont(font)
    return fonts[0].face.charToGlyph


def _get_fallback_font(character: str) -> str:
    """Return "" if DejaVu has `character`, and otherwise an East Asian font that PDF readers supply."""
    if ord(character) in _register_fonts() or character < " ":
        return ""
    return _KOREAN_FONT if "\uac00" <= character <= "\ud7af" else _CHINESE_FONT


def _build_paragraph(text: str, size_pt: float = 9, *, is_bold: bool = False, **style: object) -> platypus.Paragraph:
    """Return `text`, escaped, as a paragraph. `style` holds further `ParagraphStyle` options."""
    runs = ((font, escape("".join(characters))) for font, characters in groupby(text, _get_fallback_font))
    markup = "".join(f'<font name="{font}">{run}</font>' if font else run for font, run in runs)
    font_name = _BOLD_FONT if is_bold else _REGULAR_FONT
    paragraph_style = ParagraphStyle("", fontName=font_name, fontSize=size_pt, leading=1.35 * size_pt, **style)
    return platypus.Paragraph(markup, paragraph_style)


def _estimate_column_width(column: Sequence[str]) -> float:
    """Return a width in characters that fits the longest cell and the longest word of the header, which may wrap."""
    header, *cells = column
    longest_cell = max(map(len, cells), default=0)
    longest_header_word = max(map(len, header.split()), default=0)
    return 3 + min(24, max(longest_cell, 1.2 * longest_header_word))


def _build_table_flowables(table: ReportTable) -> Iterator[platypus.Flowable]:
    """Yield the table and its note. A wide table is split by columns, and each part repeats the first column."""
    all_rows = [table.columns, *table.texts[:_MAX_TABLE_ROWS]]
    for start in range(1, max(2, len(table.columns)), _MAX_TABLE_COLUMNS - 1):
        rows = [[row[0], *row[start : start + _MAX_TABLE_COLUMNS - 1]] for row in all_rows]
        widths = [_estimate_column_width(column) for column in zip(*rows, strict=True)]
        cells = [
            [_build_paragraph(text[:200], 7, is_bold=row_index == 0) for text in row]
            for row_index, row in enumerate(rows)
        ]
        widths_pt = [_CONTENT_WIDTH_PT * width / sum(widths) for width in widths]
        yield platypus.Table(cells, widths_pt, repeatRows=1, style=_TABLE_STYLE, spaceBefore=4, spaceAfter=4)
    note = table.note
    if len(table.texts) > _MAX_TABLE_ROWS:
        note += f" The first {_MAX_TABLE_ROWS} of {len(table.texts)} rows; the workbook has all."
    yield _build_paragraph(note, 7, textColor=_SECONDARY_COLOUR, spaceAfter=6)


def _build_gallery_table(gallery: Gallery) -> platypus.Table:
    cells: list[list[platypus.Flowable] | str] = [
        [
            platypus.Image(io.BytesIO(image.jpeg), 114, 100, "proportional", hAlign="LEFT"),
            _build_paragraph(image.caption[:120], 7),
        ]
        for image in gallery.images
    ]
    cells += [""] * (-len(cells) % _GALLERY_COLUMNS)
    rows = [list(row) for row in batched(cells, _GALLERY_COLUMNS)]
    widths_pt = [_CONTENT_WIDTH_PT / _GALLERY_COLUMNS] * _GALLERY_COLUMNS
    return platypus.Table(rows, widths_pt, style=[("VALIGN", *_ALL_CELLS, "TOP")])


def _build_flowables(block: Block) -> Iterator[platypus.Flowable]:
    match block:
        case Heading():
            size_pt = 10 if block.is_subheading else 13
            yield platypus.CondPageBreak(110)
            yield _build_paragraph(
                block.text, size_pt, is_bold=True, spaceBefore=14, spaceAfter=5, textColor=_HEADING_COLOUR
            )
        case ReportTable():
            yield from _build_table_flowables(block)
        case IntervalPlot() | TimelinePlot():
            plot = render_plot(block)
            yield platypus.Image(io.BytesIO(plot.png), _CONTENT_WIDTH_PT, _POINTS_PER_INCH * plot.height_inches)
        case Gallery():
            yield _build_gallery_table(block)
        case str():
            yield _build_paragraph(block, spaceAfter=4)


def write_pdf(title: str, blocks: Sequence[Block]) -> bytes:
    """Return a PDF file with `title` at the top and in each page's footer."""

    def draw_footer(canvas: Canvas, document: platypus.BaseDocTemplate) -> None:
        footer = _build_paragraph(f"{title[-110:]} · FoodQC · page {document.page}", 7, textColor=_SECONDARY_COLOUR)
        footer.wrap(_CONTENT_WIDTH_PT, 20)
        footer.drawOn(canvas, _MARGIN_PT + _FRAME_PADDING_PT, 24)

    _register_fonts()
    output = io.BytesIO()
    document = platypus.SimpleDocTemplate(
        output, pagesize=A4, title=title, leftMargin=_MARGIN_PT, rightMargin=_MARGIN_PT, topMargin=44, bottomMargin=48
    )
    flowables = [_build_paragraph(title, 18, is_bold=True, spaceAfter=8)]
    for block in blocks:
        flowables += _build_flowables(block)
    document.build(flowables, onFirstPage=draw_footer, onLaterPages=draw_footer)
    return output.getvalue()
