"""Item parameter tables: sklirt's stored form, and the forms that other programs write."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sklirt.arrays import Array, check_choice
from sklirt.headers import is_total, is_unnamed, misread_hint
from sklirt.items.parameters import Parameters, label_text, pad

_ALIASES = {
    "a": ("discrimination", "slope", "alpha", "alphaj", "dscrmn"),
    "b": ("difficulty", "location", "dffclt"),
    "c": ("g", "guessing", "asymptote", "lower", "lower_asymptote", "gussng"),
    "u": ("upper", "upper_asymptote"),
    "scaling": ("scaling_constant",),
}
_CANONICAL = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
_PARAMETER = re.compile(r"[abcdu]|scaling|first_category|(a|ak|b|cb|d|deltaj)\d+")
_STANDARD_ERROR = re.compile(r"se|se[_.].*|.*[_.]se|se[abcdg]\d*")
_NAME_HEADERS = ("item", "item_id", "item_name", "itemid", "itemname", "items", "name", "id")
_MODELS = dict.fromkeys(("logistic", "rasch", "1pl", "2pl", "3pl", "4pl"), "logistic")
_MODELS |= dict.fromkeys(("graded", "grm", "gr"), "graded")
_MODELS |= dict.fromkeys(("partial_credit", "pcm", "gpcm", "pc", "gpc"), "partial_credit")


def write(items: Parameters, names: Sequence[str] | None) -> pd.DataFrame:
    logistic = items.model == "logistic"
    columns: dict[str, Any] = {"item": names, "model": items.model.tolist(), "a": items.a}
    if logistic.any():
        for name, values in (("b", items.b[:, 0]), ("c", items.c), ("d", items.d)):
            columns[name] = np.where(logistic, values, np.nan)
    if not logistic.all():
        for step, values in enumerate(items.b.T, start=1):
            columns[f"b{step}"] = np.where(logistic, np.nan, values)
    columns |= {"scaling": items.scaling, "first_category": items.first_category}
    return pd.DataFrame(columns, copy=True)


def read(
    frame: pd.DataFrame, model: str | None, D: float | None, first_category: int | None
) -> tuple[Parameters, list[str] | None]:
    check_choice(model, "model", (None, *_MODELS))
    table = _Table(frame)
    if "a1" in table and not ("b" in table or table.has_run("b")):
        a, b, upper, implied = _intercept_form(table)
        scaling = _settle(table.numbers("scaling", 1.0), D, "D")
        if (scaling != 1).any():
            raise ValueError("A table with 'a1' holds slopes and intercepts, so D is 1.")
    else:
        a, b, upper, implied = _traditional_form(table)
        scaling = _settle(table.numbers("scaling"), D, "D")
        if np.isnan(scaling).any():
            raise ValueError(
                "The table doesn't give its scaling constant. Pass D=1 (logistic metric: R mirt, "
                "PROMIS) or D=1.7 (normal metric: BILOG, NAEP)."
            )
    first = _settle(table.numbers("first_category"), first_category, "first_category")
    if table.has_run("cb") and np.isnan(first).any():
        raise ValueError(
            "The table doesn't give the code of the lowest category. Pass first_category=1 if "
            "responses start at 1, as in PROMIS, or first_category=0."
        )
    items = Parameters(
        _models(table, implied, model),
        a,
        b,
        table.numbers("c", 0.0),
        upper,
        scaling,
        np.nan_to_num(first),
    )
    if "a1" in table and "d" in table:
        items = _keep_flat_probabilities(items, table.numbers("d"))
    return items, table.names


class _Table:
    """A frame with canonical headers and no empty rows or columns."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(
                f"from_frame takes a pandas DataFrame; got {type(frame)}. Convert it first."
            )
        given = [label_text(header) for header in frame.columns]
        cells = frame.astype(object).map(lambda x: x.strip() or None if isinstance(x, str) else x)
        cells.columns = pd.Index([_canonical(header, given) for header in given])
        if not {"a", "a1"} & set(cells.columns):
            raise ValueError(
                f"The table has no slope column ('a', 'a1', 'slope' or 'discrimination') among "
                f"{given[:8]}.{misread_hint(given) or ' For Rasch items, add one: a=1.'}"
            )
        repeated = [
            header
            for header, twice in zip(cells.columns, cells.columns.duplicated(), strict=True)
            if (twice and header) or re.fullmatch(rf"({_PARAMETER.pattern})\.\d+", header)
        ]
        if repeated:
            raise ValueError(f"Duplicate columns give {repeated[0]!r}: keep one.")
        self.cells = cells.dropna(how="all")
        if self.cells.empty:
            raise ValueError("The table has no items.")
        self.cells = self.cells.loc[:, ~self.cells.columns.duplicated()]
        name_header = self._name_header()
        self.names = self._names(name_header)
        for header in self.cells.columns.drop([name_header], errors="ignore"):
            self._refuse_unknown(header)

    def __contains__(self, header: str) -> bool:
        return header in self.cells.columns

    def __len__(self) -> int:
        return len(self.cells)

    def _is_text(self, values: Any) -> bool:
        return bool(pd.to_numeric(pd.Series(values).dropna(), errors="coerce").isna().any())

    def _name_header(self) -> str | None:
        named = [header for header in _NAME_HEADERS if header in self]
        texts = [
            header
            for header, cells in self.cells.items()
            if not (header == "model" or _PARAMETER.fullmatch(header))
            and self._is_text(cells)
            and cells.is_unique
        ]
        named += [x for x in texts if is_unnamed(x) or re.search(r"^item|id$|name$|label$", x)]
        # Losing the names would match columns by position, so any distinct texts will do.
        named += [] if self._is_text(self.cells.index) else texts
        return next((header for header in named if self.cells[header].notna().any()), None)

    def _names(self, header: str | None) -> list[str] | None:
        index = self.cells.index
        if header is None:
            named = _canonical(str(index.name), []) in _NAME_HEADERS
            if index.nlevels > 1 or not (named or self._is_text(index)):
                return None
        labels = pd.Series(index) if header is None else self.cells[header]
        if labels.isna().any():
            raise ValueError(
                f"Column {header!r}, row {np.argmax(labels.isna())}: the item has no name. If it "
                "is named 'NA' or the like, read the file with keep_default_na=False."
            )
        names = [label_text(label) for label in labels]
        if is_total(names[-1]) and "scaling" not in self:  # the stored form may hold any name
            raise ValueError(
                f"The last row, {names[-1]!r}, looks like a summary, not an item: drop it."
            )
        return names

    def _refuse_unknown(self, header: str) -> None:
        if _PARAMETER.fullmatch(header) or _STANDARD_ERROR.fullmatch(header):
            return
        values = pd.to_numeric(self.cells[header], errors="coerce").astype(float)
        numbered = re.match(r"(a|b|cb|d)\d", header) and values.notna().any()
        if numbered or (values[np.isfinite(values)] % 1 != 0).any():
            raise ValueError(
                f"Column {header!r} may be a parameter, but its header is unknown. "
                "Rename it (a, b, c, d, b1, b2, ...) or drop it."
            )

    def row(self, at: int) -> str:
        return f"row {at}" + (f" (item {self.names[at]!r})" if self.names else "")

    def numbers(self, header: str, blank: float = np.nan) -> Array:
        if header not in self:
            return np.full(len(self), blank)
        cells = self.cells[header]
        cells = cells.mask(cells.isin(["NA", "NaN", "nan"]))
        values = np.full(len(self), blank)
        for at in np.flatnonzero(cells.notna()).tolist():
            cell = cells.iloc[at]
            try:
                values[at] = float(cell)
            except (TypeError, ValueError):
                hint = " Read the file with decimal=','." if "," in str(cell) else ""
                raise ValueError(
                    f"Column {header!r}, {self.row(at)}: {cell!r} is not a number.{hint}"
                ) from None
        return values

    def _run_numbers(self, stem: str) -> list[int]:
        matches = (re.fullmatch(rf"{stem}(\d+)", header) for header in self.cells.columns)
        return sorted(int(match[1]) for match in matches if match)

    def has_run(self, stem: str) -> bool:
        return bool(self._run_numbers(stem))

    def run(self, stem: str, start: int = 1) -> Array:
        """The columns `stem`1, `stem`2, ... side by side."""
        found = self._run_numbers(stem)
        if found != list(range(start, start + len(found))):
            raise ValueError(
                f"Columns {stem}{start}, {stem}{start + 1}, ... must run without gaps."
            )
        return np.column_stack([self.numbers(f"{stem}{k}") for k in found or [start]])


def _canonical(header: str, headers: Sequence[str]) -> str:
    if header == "D" and "d" in headers:
        return "scaling"
    name = header.lower() if is_unnamed(header) else re.sub(r"[\s-]+", "_", header.lower())
    name = re.sub(r"^(a|b|cb|d|deltaj)_(\d+)$", r"\1\2", name)
    return _CANONICAL.get(name, name)


def _settle(column: Array, argument: float | None, name: str) -> Array:
    if argument is None:
        return column
    differs = ~np.isnan(column) & (column != argument)
    if differs.any():
        raise ValueError(f"{name}={argument} conflicts with the table's {column[differs][0]:g}.")
    return np.full(len(column), float(argument))


def _one_form_a_row(table: _Table, forms: Sequence[tuple[str, Array]]) -> tuple[Array, Array]:
    """Each row's locations, and the model its headers imply ('' where they leave it open)."""
    width = max(values.shape[1] for _, values in forms)
    b, implied = np.full((len(table), width), np.nan), np.full(len(table), "logistic", dtype=object)
    taken = np.zeros(len(table), dtype=bool)
    for model, values in forms:
        filled = np.asarray(~np.isnan(values).all(axis=1))
        if (filled & taken).any():
            raise ValueError(
                f"The table gives the difficulty of {table.row(int(np.argmax(filled & taken)))} "
                "in two ways. Keep one set of columns."
            )
        b[filled], implied[filled] = pad(values, width)[filled], model
        taken |= filled
    return b, implied


def _intercept_form(table: _Table) -> tuple[Array, Array, Array, Array]:
    if "a" in table or np.nan_to_num(table.run("a")[:, 1:]).any():
        raise ValueError("The table has several slopes an item; sklirt's models have one.")
    a = table.numbers("a1")
    intercepts = table.run("d", 0 if "d0" in table else 1)
    cumulative = ~np.isnan(table.numbers("d0"))[:, None]
    scoring = table.run("ak", 0)
    if (np.abs(scoring - np.arange(scoring.shape[1])) > 0).any():
        raise ValueError("Columns ak0, ak1, ... must be 0, 1, ...: nominal items aren't supported.")
    forms = [
        ("logistic", table.numbers("d")[:, None]),
        ("graded", np.where(cumulative, np.nan, intercepts[:, int("d0" in table) :])),
        ("partial_credit", np.where(cumulative, np.diff(intercepts, axis=1), np.nan)),
    ]
    values, implied = _one_form_a_row(table, forms)
    lost = (a == 0) & (implied != "logistic")
    if lost.any():
        raise ValueError(f"Column 'a1', {table.row(int(np.argmax(lost)))}: the slope is 0.")
    return a, -values / np.where(a == 0, np.inf, a)[:, None], table.numbers("u", 1.0), implied


def _keep_flat_probabilities(items: Parameters, intercept: Array) -> Parameters:
    """At slope 0 no difficulty stands for an intercept, so the asymptotes must carry it."""
    p = items.c + (items.d - items.c) * (1 + np.tanh(intercept / 2)) / 2
    flat, reach = items.a == 0, np.minimum(p, 1 - p)
    return items._replace(
        c=np.where(flat, p - reach, items.c), d=np.where(flat, p + reach, items.d)
    )


def _traditional_form(table: _Table) -> tuple[Array, Array, Array, Array]:
    if "b" not in table and ("d" in table or table.has_run("d")):
        raise ValueError(
            "With no 'b' column, the meaning of 'd' is open. If it holds intercepts, rename the "
            "slope to 'a1'; if difficulties, rename 'd' to 'b' (and d1, ... to b1, ...)."
        )
    if not ("b" in table or any(map(table.has_run, ("b", "cb", "deltaj")))):
        raise ValueError("The table has no difficulty column ('b', 'b1', 'cb1' or 'difficulty').")
    if "d" in table and ("u" in table or "a1" in table):
        raise ValueError(
            "Beside 'b', the meaning of 'd' is the upper asymptote, but 'a1' or 'u' suggests an "
            "intercept. Drop 'd' if it is one; otherwise name the slope 'a' and drop 'u'."
        )
    if table.has_run("a") and ("a" in table or np.nan_to_num(table.run("a")[:, 1:]).any()):
        raise ValueError("The table has several slopes an item; sklirt's models have one.")
    upper = table.numbers("u" if "u" in table else "d", 1.0)
    if (upper > 1).any():
        at = int(np.argmax(upper > 1))
        raise ValueError(
            f"Column 'd', {table.row(at)}: {upper[at]:g} can't be an upper asymptote. If it is the "
            "scaling constant, drop the column and pass D=; if an intercept, drop it."
        )
    centre, deviations = table.numbers("b")[:, None], table.run("d")
    stepped = ~np.isnan(deviations).all(axis=1, keepdims=True)
    forms = [
        ("logistic", np.where(stepped, np.nan, centre)),
        ("", centre - deviations),
        ("", table.run("b")),
        ("graded", table.run("cb")),
        ("partial_credit", table.run("deltaj")),
    ]
    b, implied = _one_form_a_row(table, forms)
    return table.numbers("a" if "a" in table else "a1"), b, upper, implied


def _models(table: _Table, implied: Array, argument: str | None) -> Array:
    models = []
    stated = table.cells["model"] if "model" in table else [None] * len(table)
    for at, (cell, by_headers) in enumerate(zip(stated, implied, strict=True)):
        claims = {by_headers} - {""}
        if pd.notna(cell):
            name = _canonical(str(cell), [])
            if name not in _MODELS:
                raise ValueError(
                    f"Column 'model', {table.row(at)}: {cell!r} is none of {list(_MODELS)}."
                )
            # With two categories and one difficulty, the three models are the same.
            claims |= set() if by_headers == "logistic" else {_MODELS[name]}
        if argument and by_headers != "logistic":
            claims.add(_MODELS[argument])
        if not claims:
            raise ValueError(
                f"The table doesn't give the model of {table.row(at)}. Pass model='graded' or "
                "model='partial_credit'."
            )
        if len(claims) > 1:
            raise ValueError(
                f"The headers, the 'model' column and the model argument conflict on "
                f"{table.row(at)}: {' or '.join(sorted(claims))}."
            )
        models.append(claims.pop())
    return np.array(models)
