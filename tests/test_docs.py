"""The examples, and every Python block of the README and the manual, run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in p.read_text("utf-8")
]
# What each example must print, and its arguments.
EXAMPLES = {
    "lsat": ("domain score 0.74", []),
    "scoring_tutorial": ("no finite MLE", []),
    "scores_as_features": ("R² 0.7", []),
    "prior_search": ("searched prior", []),
    "schools": ("School 25", []),
    "questionnaire": ("sum_score", []),
    "language_models": ("Rank correlation", []),
    "learning_log": ("next_task", []),
    "hanson_table": ("Bayes Beta 500", ["5"]),
    "hanson_figures": ("hanson_figure_4.png", []),
    "benchmarks/run": ("| eap |", ["100 by 20", "--jobs", "eap"]),
}


def run_python(arguments, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path):
    expected, arguments = EXAMPLES[name]
    printed = run_python([ROOT / "examples" / f"{name}.py", *arguments], tmp_path)
    assert expected in printed
    assert all((tmp_path / picture).exists() for picture in re.findall(r"\w+\.png", printed))


def test_every_example_is_listed():
    assert {path.stem for path in ROOT.glob("examples/*.py")} - set(EXAMPLES) == {"hanson_design"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    (tmp_path / "page.py").write_text("\n".join(blocks), "utf-8")
    run_python(["page.py"], tmp_path)


def test_importing_loads_no_extra(tmp_path):
    code = """
import sys, sklearn.base, sklearn.frozen, pandas, scipy.stats
before = set(sys.modules)
import sklirt, sklirt.datasets, sklirt.diagnostics, sklirt.plot, sklirt.simulation
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
    loaded = set(run_python(["-c", code], tmp_path).split())
    assert "sklirt" in loaded
    assert not loaded & {"matplotlib", "tqdm", "dask", "distributed", "polars", "pyarrow"}
