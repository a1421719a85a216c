"""Builds docs/hooks.md from the code. Run with PALACE_UPDATE_DOCS=1 to rewrite the page."""

import ast
import inspect
import os
import re
from pathlib import Path

import palace_core
from palace_core import Registry, hookspecs
from palace_core.api import protocols

PAGE = Path(__file__).parent.parent / "docs" / "hooks.md"
INTRODUCTION = """\
# Hook reference

<!-- Generated from the code: PALACE_UPDATE_DOCS=1 pytest tests/test_hook_reference.py -->

All that a plugin can implement or is handed. Import these names from `palace_core`, and mark each hook
with `@hookimpl`. A hook takes only the arguments it wants. [Writing a plugin](plugins.md) is the tutorial.
"""
VALUES = (
    "Chunk Placement Point WingConfig Rule Entry Document Section Turn Skip Failure Statement Cursor Deletion"
    " Inventory StoredDocument Drawer Hit Model"
)
ERRORS = "PalaceError UsageError UnavailableError"


def node_of(thing):
    return ast.parse(inspect.getsource(thing)).body[0]


def plain(node):
    """Source text without the quotes of forward references, and without aliases that are not public."""
    text = re.sub(r"(: |-> )'([^']+)'", r"\1\2", ast.unparse(node))
    text = re.sub(r"Field\(default_factory=dict\)", "{}", text)
    text = re.sub(r" = Field\((?!default).*\)", "", text)
    return re.sub(r"\bTime\b", "datetime", re.sub(r"\bText\b", "str", text))


def signature(function):
    if any(plain(decorator).endswith("property") for decorator in function.decorator_list):
        return f"{function.name}: {plain(function.returns).strip(chr(39))}"
    arguments = re.sub(r"^self(, )?", "", plain(function.args))
    return f"{function.name}({arguments}) -> {plain(function.returns).strip(chr(39))}"


def members(node):
    """Each public field or method of a class, with its docstring."""
    for member, following in zip(node.body, [*node.body[1:], None], strict=True):
        if isinstance(member, ast.FunctionDef):
            if not member.name.startswith("_"):
                yield signature(member), ast.get_docstring(member) or ""
            elif member.name == "__init__" and node.name == "Entry":
                yield signature(member).replace("__init__", "Entry").removesuffix(" -> None"), ""
                fields = ((name.removeprefix("self.").split(" =")[0], doc) for name, doc in members(member))
                yield from ((name, doc) for name, doc in fields if not name.startswith("_"))
        elif isinstance(member, ast.AnnAssign | ast.Assign) and not plain(member).startswith("_"):
            is_doc = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            yield plain(member), inspect.cleandoc(following.value.value) if is_doc else ""


def hook_entry(function):
    node = node_of(function)
    calls = "The first answer that is not None wins." if function.palace_spec["firstresult"] else ""
    parts = [f"### {node.name}", f"```pyi\ndef {signature(node)}: ...\n```", ast.get_docstring(node), calls]
    return "\n\n".join(filter(None, parts))


def class_entry(thing):
    node = node_of(thing)
    items = (
        f"- `{name}`" + re.sub(r"\n(?=.)", "\n  ", f"\\\n{doc}" if doc else "") for name, doc in members(node)
    )
    return "\n\n".join(filter(None, [f"### {node.name}", ast.get_docstring(node), "\n".join(items)]))


def hooks():
    return [function for function in vars(hookspecs).values() if hasattr(function, "palace_spec")]


def reference():
    contracts = [c for c in vars(protocols).values() if getattr(c, "__module__", "") == protocols.__name__]
    sections = {
        "Hooks": map(hook_entry, hooks()),
        "Adding named things": map(class_entry, [Registry, *contracts]),
        "What flows through": (class_entry(getattr(palace_core, name)) for name in VALUES.split()),
        "Errors to raise": (class_entry(getattr(palace_core, name)) for name in ERRORS.split()),
    }
    return INTRODUCTION + "".join(
        f"\n## {title}\n\n" + "\n\n".join(s) + "\n" for title, s in sections.items()
    )


def test_the_reference_is_in_step_with_the_code():
    if os.environ.get("PALACE_UPDATE_DOCS") == "1":
        PAGE.write_text(reference(), "utf-8")
    assert PAGE.read_text("utf-8") == reference(), "run this test again with PALACE_UPDATE_DOCS=1"


def test_every_hook_and_registry_method_is_explained():
    methods = [method for name, method in vars(Registry).items() if not name.startswith("_")]
    assert hooks() and methods
    assert [thing.__name__ for thing in [*hooks(), *methods] if not thing.__doc__] == []


def test_every_class_in_the_reference_can_be_imported_by_a_plugin():
    assert set(re.findall(r"^### ([A-Z]\w+)", reference(), re.MULTILINE)) <= set(palace_core.__all__)
