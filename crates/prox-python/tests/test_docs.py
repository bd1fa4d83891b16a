"""The code in the manual and in the docstrings."""

import doctest
import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import matplotlib
import pytest

import proximal_rs
from proximal_rs import Model, _native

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


@pytest.mark.parametrize("module", ["estimators", "_variables", "path", "_input.survival"])
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"proximal_rs.{module}"))
    assert attempted and not failed


def public_callables():
    for subject in (getattr(proximal_rs, name) for name in proximal_rs.__all__):
        if isinstance(subject, type) and issubclass(subject, Exception):
            continue
        if subject not in (Model, proximal_rs.Path):  # Users do not construct these.
            yield subject
        for name, method in inspect.getmembers(subject, inspect.isroutine):
            is_ours = not name.startswith("_") and method.__module__.startswith("proximal_rs")
            if is_ours and subject is not proximal_rs.by_variable:
                yield method


@pytest.mark.parametrize(
    "subject", dict.fromkeys(public_callables()), ids=lambda it: it.__qualname__
)
def test_every_parameter_has_its_own_text(subject):
    text = inspect.getdoc(subject)
    for name in inspect.signature(subject).parameters.keys() - {"self"}:
        assert re.search(rf"(?m)^{name} : .+\n    \S", text), name
    assert not re.search(r"As in `|\{\w+\}", text)


def test_docstrings_list_every_family():
    assert all(f'"{name}"' in proximal_rs.GroupLasso.__doc__ for name in _native.families())


def test_the_package_works_without_docstrings():
    code = "import proximal_rs; proximal_rs.GroupLasso().fit([[0.0], [1.0]], [0.0, 1.0])"
    subprocess.run([sys.executable, "-OO", "-c", code], check=True)
