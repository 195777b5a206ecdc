"""The layout of a backup: one ZIP archive that is independent of the database and storage backends.

- `manifest.json` has the format version, the applied migrations and the SHA-256 of each table and file.
- `tables/APP.MODEL.jsonl` has one line of column names, and then one line for each row.
- `files/` has the stored files under their storage names.
- `secret-key` has Django's secret key.
"""

from pydantic import Field

from foodqc.schema import Schema

FORMAT_VERSION = 1
MANIFEST_ENTRY = "manifest.json"
SECRET_KEY_ENTRY = "secret-key"
TABLES_PREFIX = "tables/"
FILES_PREFIX = "files/"


class ManifestHeader(Schema):
    """The keys that a manifest has in every format version."""

    format_version: int = Field(alias="format")
    foodqc_version: str = Field(alias="foodqc")


class Manifest(ManifestHeader):
    """The content of `manifest.json`."""

    created_at: str = Field(alias="made")
    """In ISO 8601."""
    migrations: list[tuple[str, str]]
    """The app label and name of each applied migration."""
    hashes_by_entry: dict[str, str] = Field(alias="entries")
