"""Source code, with a section for each function and class."""

from collections.abc import Iterator

from palace_core import Document, Entry, Parsed

_EXTENSIONS = {
    "python": "py pyi pyw", "javascript": "js jsx mjs cjs", "typescript": "ts tsx mts cts", "go": "go",
    "rust": "rs", "java": "java", "c": "c h", "cpp": "cc cpp cxx hh hpp hxx cu ino", "csharp": "cs",
    "ruby": "rb rake gemspec", "php": "php", "kotlin": "kt kts", "lua": "lua", "shell": "sh bash zsh",
    "swift": "swift", "scala": "scala", "dart": "dart", "objective-c": "m mm", "perl": "pl pm", "r": "r",
    "julia": "jl", "haskell": "hs", "ocaml": "ml mli", "elixir": "ex exs", "erlang": "erl", "zig": "zig",
    "clojure": "clj cljs", "groovy": "groovy gradle", "sql": "sql", "css": "css scss sass less",
    "vue": "vue", "svelte": "svelte", "powershell": "ps1", "batch": "bat cmd", "terraform": "tf",
    "protobuf": "proto", "graphql": "graphql", "cmake": "cmake", "make": "mk",
}  # fmt: skip
_BY_SUFFIX = {f".{suffix}": language for language, names in _EXTENSIONS.items() for suffix in names.split()}
_BY_NAME = {"makefile": "make", "dockerfile": "dockerfile", "cmakelists.txt": "cmake", "rakefile": "ruby"}
_BY_INTERPRETER = {"python": "python", "node": "javascript", "ruby": "ruby", "perl": "perl", "sh": "shell"}
# Headers are shared by C and C++, and the second grammar reads both.
_GRAMMAR_BY_SUFFIX = {".tsx": "tsx", ".h": "cpp"}


class CodeParser:
    kind = "files"

    def sniff(self, entry: Entry) -> float:
        return 0.5 if not entry.is_dir and _language(entry) else 0.0

    def parse(self, entry: Entry) -> Iterator[Parsed]:
        from palace_plugins.files.symbols import sections

        text, language = entry.read_text(), _language(entry)
        grammar = _GRAMMAR_BY_SUFFIX.get(entry.suffix, language)
        yield Document(text=text, language=language, sections=tuple(sections(text, grammar)))


def _language(entry: Entry) -> str:
    known = _BY_NAME.get(entry.name.lower()) or _BY_SUFFIX.get(entry.suffix, "")
    if known or entry.suffix or not entry.head.startswith("#!"):
        return known
    shebang = entry.head.partition("\n")[0]
    return next((language for name, language in _BY_INTERPRETER.items() if name in shebang), "")
