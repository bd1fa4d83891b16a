"""The code and the links in the manual, and the docstrings."""

import ast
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
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PYTHON_PAGES = [page for page in PAGES if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", PYTHON_PAGES, ids=lambda page: page.name)
def test_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    assert "assert" in code
    exec(compile(code, page.name, "exec"), {})


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    """The names that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if "://" in link:
            continue
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_page_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# Cox's `times`\n```sh\n# comment\n```\n"
        "[a](#coxs-times) [b](page.md#comment) [c](other.md) [d](page.md) `x[e](f)`"
    )
    assert broken_links(page) == ["page.md#comment", "other.md"]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []


@pytest.mark.parametrize(
    "name", ["GroupLasso", "GroupLassoCV", "GroupLassoClassifier", "GroupLassoClassifierCV"]
)
def test_the_reference_has_every_setting_with_its_default(name):
    cells = dict(re.findall(r"(?m)^\| `(\w+)` \| (.+?) \| .+ \|$", prose(ROOT / "docs/python.md")))
    for setting, default in getattr(proximal_rs, name)().get_params().items():
        listed = map(ast.literal_eval, re.findall(r"`(.+?)`", cells[setting]))
        assert default in listed, setting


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
