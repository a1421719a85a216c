import pytest

NOTE = "the tide tables are rebuilt every Monday, so that the harbour office has them in good time: 潮汐表"
S = f'"{NOTE}"'
SAMPLES = {
    "a.py": (
        f"import os\n\n# Why.\n@cache\nasync def load():\n    return {S}\n\nLIMIT = {S}\n\nclass Cart:\n"
        f"    '''{NOTE}'''\n\n    # How.\n    @property\n    def total(self):\n        return {S}\n"
        f"class Till:\n    # First.\n    def open(self):\n        return {S}\n",
        [
            ("load", "# Why."),
            ("", "LIMIT"),
            ("Cart", "class"),
            ("Cart > total", "# How."),
            ("Till > open", "class"),
        ],
    ),
    "a.js": (
        f"/** Why. */\nexport const load = async () => {{\n return {S};\n}};\nclass Cart {{\n x = {S};\n"
        f" total() {{ return {S}; }}\n}}\ndescribe('cart', () => {{\n it('adds', () => {{ {S}; }});\n}});\n",
        [("load", "/** Why"), ("Cart", "class"), ("Cart > total", "total"), ("cart > adds", "describe")],
    ),
    "a.tsx": (
        f"export interface Props {{ a: {S} }}\n@Component()\nexport class Cart {{\n x = {S};\n @Input()\n"
        f" total(): string {{ return {S}; }}\n}}\n"
        f"export default function App() {{ return <b>{NOTE}</b>; }}\n",
        [("Props", "export"), ("Cart", "@Component"), ("Cart > total", "@Input"), ("App", "export")],
    ),
    "a.go": (
        f"package a\n\n// Cart: {NOTE}\ntype Cart struct {{}}\n\n"
        f"// Why.\nfunc (c *Cart) Total() {{ f({S}) }}\n",
        [("Cart", "// Cart"), ("Cart > Total", "// Why.")],
    ),
    "a.rs": (
        f"/// {NOTE}\n#[derive(Debug)]\nstruct Cart;\nimpl Show for Cart {{\n const A: &str = {S};\n"
        f" #[inline]\n fn total() {{ {S}; }}\n}}\n",
        [("Cart", "///"), ("Cart", "impl"), ("Cart > total", "#[inline]")],
    ),
    "A.java": (
        f"class Cart {{\n String a = {S};\n /** Why. */\n @Override\n String total() {{ return {S}; }}\n}}\n",
        [("Cart", "class"), ("Cart > total", "/** Why")],
    ),
    "a.c": (
        f"#ifdef A\n/* Why. */\nstatic char *load(void) {{ return {S}; }}\n#endif\n"
        f"int main() {{ f({S}); }}\n",
        [("load", "/* Why"), ("main", "int main")],
    ),
    "a.cpp": (
        f"namespace shop {{\nauto a = {S};\ntemplate <class T>\nT& Cart::total() {{ f({S}); }}\n}}\n",
        [("shop", "namespace"), ("shop > Cart::total", "template")],
    ),
    "a.cs": (
        f"namespace Shop;\nclass Cart {{\n string a = {S};\n [Fact]\n void Total() {{ F({S}); }}\n}}\n",
        [("Cart", "class"), ("Cart > Total", "[Fact]")],
    ),
    "a.rb": (
        f"class Cart\n  A = {S}\n  # Why.\n  def self.total\n    {S}\n  end\nend\n",
        [("Cart", "class"), ("Cart > total", "# Why.")],
    ),
    "a.php": (
        f"<?php\nclass Cart {{\n const A = {S};\n // Why.\n function total() {{ return {S}; }}\n}}\n",
        [("Cart", "class"), ("Cart > total", "// Why.")],
    ),
    "a.kt": (
        f"class Cart {{\n val a = {S}\n // Why.\n fun total() = {S}\n}}\n",
        [("Cart", "class"), ("Cart > total", "// Why.")],
    ),
    "a.lua": (f"local M = {{}}\n-- Why.\nfunction M.load() return {S} end\n", [("M.load", "-- Why.")]),
    "deploy": (f"#!/bin/bash\nset -e\n# Why.\nload() {{\n echo {S}\n}}\n", [("load", "# Why.")]),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_each_symbol_starts_a_section_with_its_comments_and_decorators(read, path):
    source, expected = SAMPLES[path]
    found = read.sections(path, source)
    assert [heading for heading, _ in found] == [heading for heading, _ in expected]
    assert [line[: len(start)] for (_, line), (_, start) in zip(found, expected, strict=True)] == [
        start for _, start in expected
    ]


def test_tiny_neighbours_share_a_section_that_names_them_all(read):
    source = "class Cart:\n    def add(self): ...\n    def drop(self): ...\n"
    assert read.sections("a.py", source) == [("Cart > add, drop", "class Cart:")]


def test_a_syntax_error_costs_no_other_symbol(read):
    source = f"def first():\n    return {S}\n\nx = = 1\n\ndef last():\n    return {S}\n"
    assert {"first", "last"} <= {heading for heading, _ in read.sections("a.py", source)}


def test_code_without_a_grammar_still_names_its_language(read):
    [document] = read("a.sql", "SELECT 1;")
    assert (document.language, document.sections, document.text) == ("sql", (), "SELECT 1;")


def test_deep_nesting_loses_no_text(read):
    source = "namespace a {\n" * 3000 + "}\n" * 3000
    assert read("a.cpp", source)[0].text == source


def test_code_that_would_exhaust_the_parser_is_kept_as_plain_text(read):
    source = "class A {\n void f() {}\n}\n" + ("a<" * 900 + ";") * 5
    [document] = read("A.java", source)
    assert (document.text, document.sections) == (source, ())
