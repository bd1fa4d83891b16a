"""The code in the manual and in the docstrings."""

import doctest
import re
from pathlib import Path

import matplotlib
import pytest

import proximal_rs

matplotlib.use("agg")
ROOT = Path(__file__).parents[3]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    assert "assert" in code
    exec(compile(code, page.name, "exec"), {})


@pytest.mark.parametrize("module", ["estimators", "_variables", "path"])
def test_docstrings(module):
    failed, attempted = doctest.testmod(getattr(proximal_rs, module))
    assert attempted and not failed
