"""Peak memory of `palace mine` on a very large ChatGPT export. Linux only.

python benchmarks/big_export.py [--megabytes 1024] [--embedder hash]
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def prose(rng: random.Random, vocabulary: list[str], sentences: int) -> str:
    return " ".join(" ".join(rng.choices(vocabulary, k=12)).capitalize() + "." for _ in range(sentences))


def conversation(rng: random.Random, vocabulary: list[str], number: int) -> tuple[dict[str, object], int]:
    """Four searched answers, and how many characters of it a user saw."""
    # One emoji makes Python hold the whole read buffer at four bytes a character.
    page = prose(rng, vocabulary, 140) + " 网页 🙂"
    results = [{"url": f"https://example.invalid/{n}", "snippet": page[n : n + 300]} for n in range(20)]
    mapping, parent, visible = {}, None, 0
    for n, role in enumerate(["user", "tool", "tool", "assistant"] * 4):
        text = page if role == "tool" else prose(rng, vocabulary, 2 if role == "user" else 10)
        visible += len(text) if role != "tool" else 0
        message = {
            "id": f"{number}-{n}",
            "author": {"role": role},
            "create_time": 1.7e9 + number * 3600 + n,
            "content": {"content_type": "text", "parts": [text]},
            "metadata": {"search_results": results} if role == "assistant" else {},
        }
        mapping[f"{number}-{n}"] = {"parent": parent, "message": message}
        parent = f"{number}-{n}"
    title = prose(rng, vocabulary, 1)[:30]
    return {"id": f"c{number}", "title": title, "mapping": mapping, "current_node": parent}, visible


def generate(file: Path, size: int) -> int:
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 4))) for _ in range(20_000)]
    number = visible = 0
    with file.open("wb") as out:
        while out.tell() < size:
            item, seen = conversation(rng, vocabulary, number)
            out.write((b"," if number else b"[") + json.dumps(item, ensure_ascii=False).encode())
            number, visible = number + 1, visible + seen
        out.write(b"]")
    return visible


def resident(pid: int) -> int:
    """The bytes that a process and all its descendants hold now."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
        return pages * resource.getpagesize() + sum(resident(int(child)) for child in children.split())
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--embedder", default="hash")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        export, palace = Path(scratch, "conversations.json"), Path(scratch, "palace")
        visible = generate(export, options.megabytes * 2**20)
        palace.mkdir()
        (palace / "config.json").write_text(json.dumps({"embedder": options.embedder}))
        command = [Path(sys.executable).with_name("palace"), "--palace", palace, "mine", "--mode", "convos"]
        started, together = time.monotonic(), 0
        with subprocess.Popen([*command, export]) as mine:
            while mine.poll() is None:
                together = max(together, resident(mine.pid))
                time.sleep(0.1)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"export: {export.stat().st_size >> 20} MB, of which {visible >> 20} MB is visible text")
        print(f"time: {time.monotonic() - started:.0f} s")
        print(f"peak RSS: {usage.ru_maxrss >> 10} MB in one process, {together >> 20} MB in all together")
        return mine.returncode


if __name__ == "__main__":
    sys.exit(main())
