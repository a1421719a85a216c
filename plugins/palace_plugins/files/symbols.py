"""Finds the functions and classes in source code, by one walk that serves every grammar."""

import re
import time
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise

from tree_sitter import Language, Node, Parser

from palace_core import Section
from palace_plugins.files.outline import MAX_HEADING

MAX_BYTES = 2 * 2**20
MAX_SECONDS = 5
_MAX_ANGLES = 1500
_MAX_DEPTH = 8
_TINY_BYTES = 100
_SHARED_BYTES = 300

_GRAMMARS = {
    **{name: (name, "language") for name in ("python", "javascript", "go", "rust", "java", "c", "cpp")},
    **{name: (name, "language") for name in ("ruby", "kotlin", "lua")},
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "csharp": ("c_sharp", "language"),
    "php": ("php", "language_php"),
    "shell": ("bash", "language"),
}
# The grammars mostly agree on what a node type's name means, so they share these tables.
_CONTAINERS = {
    "class", "class_definition", "class_declaration", "abstract_class_declaration", "class_specifier",
    "struct_specifier", "struct_declaration", "record_declaration", "interface_declaration",
    "enum_declaration", "trait_declaration", "object_declaration", "companion_object", "singleton_class",
    "impl_item", "trait_item", "mod_item", "module", "internal_module", "namespace_definition",
    "namespace_declaration",
}  # fmt: skip
_SYMBOLS = _CONTAINERS | {
    "function_definition", "function_declaration", "generator_function_declaration", "function_item",
    "method", "singleton_method", "method_definition", "method_declaration", "constructor_declaration",
    "destructor_declaration", "secondary_constructor", "struct_item", "enum_item", "union_item",
    "macro_definition", "enum_specifier", "union_specifier", "type_definition", "type_spec",
    "type_alias_declaration", "annotation_type_declaration",
}  # fmt: skip
# What stands around one symbol: `export`, `template <T>`, decorators, `const f =`.
_WRAPPERS = {
    "decorated_definition", "export_statement", "template_declaration", "type_declaration",
    "lexical_declaration", "variable_declaration", "expression_statement", "ambient_declaration",
}  # fmt: skip
# A symbol if its value is a function, or a call that is given one: `f = memo(() => ...)`.
_BINDINGS = {"variable_declarator", "assignment_expression", "field_definition", "public_field_definition"}
_FUNCTIONS = {"arrow_function", "function_expression", "generator_function", "class"}
# Looked into, without adding to the path. Error recovery gathers good symbols under `ERROR`.
_GROUPS = {
    "preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "linkage_specification",
    "declaration_list", "enum_body_declarations", "file_scoped_namespace_declaration", "ERROR",
}  # fmt: skip
_LEADING = {"comment", "line_comment", "block_comment", "attribute_item", "decorator", "access_specifier"}
_SUITES = {b"describe", b"it", b"test"}
_WORD = re.compile(rb"\w|[\x80-\xff]")


def sections(text: str, grammar: str) -> Iterator[Section]:
    """Nothing, for a language without a grammar or a file past the limits: it is cut as plain text."""
    source = text.encode("utf-8", "replace")
    root = _parse(source, grammar) if grammar in _GRAMMARS and _is_within_limits(source) else None
    if root is None:
        return
    offset = done = 0
    for start, paths in _packed(source, dict(_marks(source, root.named_children, ()))):
        offset += len(source[done:start].decode("utf-8", "replace"))
        done = start
        yield Section(start=offset, heading=_heading(paths))


def _is_within_limits(source: bytes) -> bool:
    """Each open `<` may start a generic type, and trying both readings takes quadratic memory."""
    if len(source) > MAX_BYTES:
        return False
    return sum(statement.count(b"<") ** 2 for statement in re.split(rb"[;{}]", source)) <= _MAX_ANGLES**2


def _parse(source: bytes, grammar: str) -> Node | None:
    package, function = _GRAMMARS[grammar]
    parser = Parser(Language(getattr(import_module(f"tree_sitter_{package}"), function)()))
    deadline = time.thread_time() + MAX_SECONDS

    def read(offset: int, _point: object) -> bytes:
        # Recovering from syntax errors can take quadratic time. An early end of input stops it.
        return source[offset : offset + 256] if time.thread_time() < deadline else b""

    tree = parser.parse(read)
    return tree.root_node if time.thread_time() < deadline else None


def _marks(
    source: bytes, nodes: list[Node], path: tuple[str, ...], depth: int = 0
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The start of each line where the symbol changes, with the path that holds from there."""
    lead: int | None = None
    in_symbol = False
    for node in nodes if depth < _MAX_DEPTH else ():
        start = _line_start(source, node.start_byte)
        if node.type in _LEADING:
            lead = start if lead is None else lead
            continue
        start, lead = start if lead is None else lead, None
        symbol = _symbol(source, node)
        inner = (*path, _name(source, symbol)) if symbol else path
        if start is not None and (symbol or in_symbol):
            yield start, inner
        in_symbol = bool(symbol) or node.type in _GROUPS or (in_symbol and start is None)
        if node.type in _GROUPS:
            yield from _marks(source, node.named_children, path, depth + 1)
        elif symbol:
            yield from _marks(source, _members(symbol), inner, depth + 1)


def _line_start(source: bytes, offset: int) -> int | None:
    """None if something else comes first on that line."""
    window = max(offset - 200, 0)
    start = source.rfind(b"\n", window, offset) + 1
    return None if start < window or source[start:offset].strip() else start


def _symbol(source: bytes, node: Node) -> Node | None:
    for _ in range(3):
        if node.type not in _WRAPPERS or not node.named_children:
            break
        node = node.named_children[-1]
    if node.type in _BINDINGS:
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        return node if value and (value.type in _FUNCTIONS or _callback(value)) else None
    if node.type == "call_expression":
        callee = node.children[0]
        return node if source[callee.start_byte : callee.end_byte] in _SUITES and _callback(node) else None
    return node if node.type in _SYMBOLS or node.type in _FUNCTIONS else None


def _callback(call: Node) -> Node | None:
    arguments = call.child_by_field_name("arguments")
    return next((a for a in arguments.named_children if a.type in _FUNCTIONS), None) if arguments else None


def _members(symbol: Node) -> list[Node]:
    holder = symbol if symbol.type in _CONTAINERS else _callback(symbol)
    children = holder.named_children if holder else []
    body = holder.child_by_field_name("body") if holder else None
    body = body or next((child for child in children if child.type.endswith("_body")), None)
    # Python and Ruby put a first member's comments before the body.
    return [*(child for child in children if child.type == "comment"), *body.named_children] if body else []


def _name(source: bytes, symbol: Node) -> str:
    def words(node: Node) -> str:
        spelt = source[node.start_byte : min(node.end_byte, node.start_byte + MAX_HEADING)]
        return " ".join(spelt.decode("utf-8", "ignore").split())

    if symbol.type == "call_expression":
        return words(symbol.children[-1].named_children[0]).strip("'\"`")
    fields = map(symbol.child_by_field_name, ("name", "declarator", "property", "left", "type"))
    name = next(filter(None, fields), None)
    while name and name.type.endswith("_declarator") and name.named_children:
        name = name.child_by_field_name("declarator") or name.named_children[-1]
    receiver = symbol.child_by_field_name("receiver")
    owner = re.findall(r"\w+", words(receiver).partition("[")[0])[-1:] if receiver else []
    return " > ".join([*owner, words(name)]) if name else ""


def _packed(source: bytes, marks: dict[int, tuple[str, ...]]) -> list[tuple[int, list[tuple[str, ...]]]]:
    """Lets tiny neighbours share a section, and a bare `class X:` line go with its first member."""
    groups: list[tuple[int, list[tuple[str, ...]]]] = []
    previous = 0
    for start, end in pairwise([*sorted(marks), len(source)]):
        path = marks[start]
        if groups and start - previous < _TINY_BYTES:
            first, paths = groups[-1]
            opens = previous == first and paths[-1] and path[:-1] == paths[-1]
            if opens or (end - start < _TINY_BYTES and end - first < _SHARED_BYTES):
                paths.append(path)
                previous = start
                continue
        if _WORD.search(source, start, end):
            groups.append((start, [path]))
            previous = start
    return groups


def _heading(paths: list[tuple[str, ...]]) -> str:
    """`Cart > add, remove`: a path is spelt out unless the one before it has the same parent."""
    names: list[str] = []
    before: tuple[str, ...] = ()
    for path in dict.fromkeys(tuple(filter(None, path)) for path in paths):
        if before and path[:-1] == before:
            names[-1] += f" > {path[-1]}"
        elif path and path != before[:-1]:
            names.append(path[-1] if path[:-1] == before[:-1] else " > ".join(path))
        before = path or before
    return ", ".join(names)
