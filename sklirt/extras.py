"""Imports of optional packages."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}, from sklirt's {extra!r} extra. In the sklirt checkout, run: "
            f'pip install ".[{extra}]" (or: pip install {package})'
        ) from error
