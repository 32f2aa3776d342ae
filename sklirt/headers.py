"""Signs in a table's headers that its file was read with the wrong settings."""

import re
from collections.abc import Sequence

_SEPARATORS = {";": "sep=';' (and decimal=',' if it has decimal commas)", "\t": r"sep='\t'"}
_SEPARATORS |= {"|": "sep='|'", ",": "sep=','"}


def is_unnamed(header: str) -> bool:
    return not header or re.fullmatch(r"(?i)unnamed: \d+", header) is not None


def is_total(name: str) -> bool:
    """Whether a row or column is named as a spreadsheet's summary of the others."""
    return re.fullmatch(r"(?i)(grand )?(total|sum|mean|average)([ _.]?score)?", name) is not None


def misread_hint(headers: Sequence[str]) -> str:
    """A sentence to add to an error, or nothing."""
    if len(headers) == 1:
        if headers[0].lower().startswith("sep="):
            return " The file starts with a 'sep=' line: read it with skiprows=1 and that sep."
        for separator, fix in _SEPARATORS.items():
            if separator in headers[0]:
                return f" The file came in as one column: read it with {fix}."
    if all(map(is_unnamed, headers[1:])):
        return " If the file has a title row above its headers, read it with skiprows."
    return ""
