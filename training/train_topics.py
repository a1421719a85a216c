"""Turn `topics.txt` into the word table of the classifier `topics`, and write it into the package."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from opencc import OpenCC
from vocabulary import common_words, embed

from palace_plugins.classifiers.topics import TABLE, terms

LISTED, HINT, RELATED = 10, 4, 5
TOO_COMMON = 700
"""The most frequent words are said in every conversation, whatever their vectors resemble."""


def listed() -> dict[str, dict[str, int]]:
    topics: dict[str, dict[str, int]] = {}
    for line in Path(__file__).with_name("topics.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            words = topics[line.strip("[]")] = {}
        elif line and not line.startswith("#"):
            words |= {w.rstrip("?").replace("_", " "): HINT if w[-1] == "?" else LISTED for w in line.split()}
    return topics


def related(topics: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    """Common words that lie near a topic's own words, and clearly nearer than to any other's."""
    words = [word for word in common_words()[TOO_COMMON:] if len(word) > 3]
    vectors = embed(words)
    mean = vectors.mean(axis=0)

    def centred(rows: np.ndarray) -> np.ndarray:
        return (rows - mean) / np.linalg.norm(rows - mean, axis=1, keepdims=True)

    nearness = []
    for own in topics.values():
        seeds = centred(embed([word for word, weight in own.items() if word.isascii() and weight == LISTED]))
        nearness.append(np.sort(centred(vectors) @ seeds.T)[:, -4:].mean(axis=1))
    found = {}
    for word, row in zip(words, np.transpose(nearness), strict=True):
        second, best = np.sort(row)[-2:]
        if (weight := min(round((best - max(second, 0.25)) * 25), RELATED)) > 1:
            found[word] = {list(topics)[row.argmax()]: weight}
    return found


def main() -> None:
    topics = listed()
    converters = [OpenCC("s2t").convert, OpenCC("s2tw").convert, OpenCC("s2twp").convert]
    table: dict[str, dict[str, int]] = defaultdict(dict)
    for topic, words in topics.items():
        for word, weight in words.items():
            for form in {word, *(convert(word) for convert in converters)}:
                table[" ".join(terms(form))][topic] = weight
    table |= {word: found for word, found in related(topics).items() if terms(word)[0] not in table}
    rooms: dict[str, dict[str, int]] = {topic: {} for topic in topics}
    for term, weights in sorted(table.items()):
        for topic, weight in weights.items():
            key = " ".join(terms(term))
            rooms[topic][key] = max(weight, rooms[topic].get(key, 0))
    lines = [f"{json.dumps(room)}: {json.dumps(words, ensure_ascii=False)}" for room, words in rooms.items()]
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
