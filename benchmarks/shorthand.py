"""What AAAK saves, on the same sentences: each line of a closet, written out and in shorthand."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download
from recall import mined
from tools import Tool, table

from palace_plugins.embedders.onnx_model import load_tokenizer

TOKENIZERS = {"GPT-2": "openai-community/gpt2", "MiniLM": "Xenova/all-MiniLM-L6-v2"}
CORPORA = ("locomo-26", "xquad-en", "xquad-zh")


def run(ours: Tool, data: Path, work: Path) -> None:
    counters = [
        load_tokenizer(Path(hf_hub_download(model, "tokenizer.json"))) for model in TOKENIZERS.values()
    ]
    rows: list[list[object]] = []
    for corpus in CORPORA:
        closet = (
            mined(ours, data / "recall" / corpus, work / "ours"),
            "closet",
            "bench",
            "--lines",
            20,
            "--json",
        )
        plain, short = (json.loads(ours.run(*closet, *flags)[1])[0]["text"] for flags in ([], ["--aaak"]))
        counts = [(len(tokens(plain)), len(tokens(short))) for tokens in counters]
        rows.append(
            [corpus, *(f"{before} → {after} ({after / before - 1:+.0%})" for before, after in counts)]
        )
    table("AAAK", ["closet of", *(f"{name} tokens" for name in TOKENIZERS)], rows)
