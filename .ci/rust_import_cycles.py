"""Fails if sibling modules of a Rust crate import each other in a cycle.

A module stands for everything inside it. Paths are followed through re-exports. A parent and its
child may use each other, and modules named `tests` may use anything.

Usage: python3 .ci/rust_import_cycles.py crates/*/src
"""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\br(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
TOKEN = re.compile(
    r"\buse\s+(?P<use>[^;]+);"
    r"|\bmod\s+(?P<inline>\w+)\s*\{"
    r"|\b(?:macro_rules!|struct|enum|trait|type|static|(?:const\s+)?fn|const)\s+(?P<item>\w+)"
    r"|(?P<path>\w+(?:::\w+)+)"
    r"|(?P<brace>[{}])"
)


@dataclass
class Module:
    items: set = field(default_factory=set)
    imports: dict = field(default_factory=dict)
    globs: list = field(default_factory=list)
    #: Each path that the module's code names, and its file.
    paths: dict = field(default_factory=dict)


def flatten(tree):
    """Yields the name and the path of each leaf of a `use` tree."""
    prefixes, path, name = [()], (), None
    for word in re.findall(r"\bas\s+\w+|\w+|[*{},]", tree + ","):
        if word == "{":
            prefixes.append(path)
        elif word in ",}":
            if name:
                yield name, path
            if word == "}":
                prefixes.pop()
            path, name = prefixes[-1], None
        elif word.split()[0] == "as":
            name = word.split()[1]
        elif word == "self" and path:
            name = path[-1]
        else:
            path, name = (*path, word), word


def read_crate(source):
    """The modules under a `src` folder, by their paths from the crate's root."""
    modules = defaultdict(Module)
    for file in sorted(source.rglob("*.rs")):
        own = file.relative_to(source).with_suffix("").parts
        # The module that each open brace is in.
        scopes = [own[:-1] if own[-1] in ("lib", "main", "mod") else own]
        modules.setdefault(scopes[0], Module())
        for token in TOKEN.finditer(COMMENT_OR_LITERAL.sub(" ", file.read_text("utf-8"))):
            module = modules[scopes[-1]]
            if token["use"]:
                for name, path in flatten(token["use"]):
                    module.paths[path] = file
                    if name == "*":
                        module.globs.append(path[:-1])
                    else:
                        module.imports[name] = path
            elif token["inline"]:
                scopes.append((*scopes[-1], token["inline"]))
            elif token["item"] and scopes.count(scopes[-1]) == 1:
                module.items.add(token["item"])
            elif token["path"]:
                module.paths[tuple(token["path"].split("::"))] = file
            elif token["brace"] == "{":
                scopes.append(scopes[-1])
            elif token["brace"] == "}":
                scopes.pop()
    return dict(modules)


def resolve(modules, scope, path, seen=frozenset()):
    """The module that defines what `path` names in `scope`, or None if the crate does not."""
    if not path or path[0] == "*":
        return scope
    # Globs may lead in a circle.
    if (scope, path[0]) in seen:
        return None
    name, rest, module = path[0], path[1:], modules[scope]
    step = {"crate": (), "self": scope, "super": scope[:-1]}.get(name, (*scope, name))
    if step in modules:
        return resolve(modules, step, rest, seen)
    if name in module.items:
        return scope
    seen = seen | {(scope, name)}
    if name in module.imports:
        return resolve(modules, scope, module.imports[name] + rest, seen)
    for glob in module.globs:
        if (found := resolve(modules, scope, glob + path, seen)) is not None:
            return found
    # A macro may export `child::Name`, as the table of families does.
    for child, *names in module.paths:
        if names == [name] and (*scope, child) in modules:
            return (*scope, child)
    return None


def sibling_imports(modules):
    """For each module, the siblings that it imports, each with one import that shows it."""
    graph = defaultdict(dict)
    for scope, module in modules.items():
        if "tests" in scope:
            continue
        for path, file in module.paths.items():
            # A module that only passes a name on is imported too, so each prefix counts.
            for end in range(1, len(path) + 1):
                target = resolve(modules, scope, path[:end]) or ()
                for depth in range(1, min(len(scope), len(target)) + 1):
                    if scope[:depth] != target[:depth]:
                        graph[scope[:depth]][target[:depth]] = f"{file} uses {'::'.join(path)}"
                        break
    return graph


def cycles(graph):
    """Yields cycles as lists of imports, and cuts each one, until none is left."""
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        yield [graph[importer][imported] for importer, imported in itertools.pairwise(cycle)]
        del graph[cycle[0]][cycle[1]]


def main(sources):
    crates = [read_crate(Path(source)) for source in sources]
    if not crates or not all(crates):
        sys.exit(__doc__)
    found = [cycle for modules in crates for cycle in cycles(sibling_imports(modules))]
    if found:
        sys.exit("\n".join("\n    ".join(["An import cycle:", *cycle]) for cycle in found))


if __name__ == "__main__":
    main(sys.argv[1:])
