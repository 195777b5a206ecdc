"""The content of a report, and its PDF and workbook layouts."""
