"""Parsing of request bodies and query parameters."""

import json
import re
from collections.abc import Mapping
from typing import IO

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

MAX_ID_DIGITS = 17
_NUL_OR_SURROGATE = re.compile(r"[\x00\ud800-\udfff]")


def parse_id(text: str | None) -> int:
    """Return the non-negative integer in `text`. Any other text gives 0, which is no row's key."""
    if text and text.isascii() and text.isdigit() and len(text) <= MAX_ID_DIGITS:
        return int(text)
    return 0


class StrictJSONParser(JSONParser):
    """Rejects values that a database cannot store, anywhere in the body, and nesting that would overflow the stack."""

    def parse(
        self, stream: IO[bytes], media_type: str | None = None, parser_context: Mapping[str, object] | None = None
    ) -> dict[str, object]:
        try:
            data = super().parse(stream, media_type, parser_context)
            text = json.dumps(data, ensure_ascii=False, allow_nan=False)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        except ValueError:
            raise ParseError("The JSON contains a number that is too large.") from None
        has_escaped_nul = "\\u0000" in text.replace("\\\\", "")
        if has_escaped_nul or (not text.isascii() and _NUL_OR_SURROGATE.search(text)):
            raise ParseError("The JSON contains a NUL character or an unpaired surrogate.")
        return data
