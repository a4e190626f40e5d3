"""Other ways to do all or part of a scan. Each is built first, and only its run is timed."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import ahocorasick
import msgspec
import zstandard

from leaklens.base.text import is_mention


class _Record(msgspec.Struct, gc=False):
    text: str


def read_texts(shards: list[Path]) -> Iterator[str]:
    """zstd and JSON alone, with no check and no hash."""
    decoder = msgspec.json.Decoder(_Record)
    for shard in shards:
        with shard.open("rb") as file:
            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            rest = b""
            while chunk := stream.read(2**19):
                data = rest + chunk
                end = data.rfind(b"\n") + 1
                for record in decoder.decode_lines(memoryview(data)[:end]):
                    yield record.text
                rest = data[end:]


def python_pairing(rows: list[tuple[str, str]], thresholds: list[int]) -> Callable:
    """pyahocorasick and a Python loop, for the default settings and nothing else."""
    automaton, objects_of = ahocorasick.Automaton(), defaultdict(set)
    for subject, label in rows:
        objects_of[subject].add(label)
        automaton.add_word(subject, (subject, len(subject)))
        automaton.add_word(label, (label, len(label)))
    automaton.make_automaton()
    widest = thresholds[-1]

    def count(shards: list[Path]) -> list[tuple[int, ...]]:
        mentions, near = Counter(), defaultdict(lambda: [0] * len(thresholds))
        for text in read_texts(shards):
            starts, padded = defaultdict(list), f" {text} "
            plain = text.isascii() or not re.search("[\u0e00-\u9fff]", text)
            for last, (label, length) in automaton.iter(padded):
                start = last + 1 - length
                if plain:
                    if padded[last + 1].isalnum() and label[-1].isalnum():
                        continue
                    if padded[start - 1].isalnum() and label[0].isalnum():
                        continue
                elif not is_mention(padded, start, last + 1, "word"):
                    continue
                starts[label].append(start)
            for subject, xs in starts.items():
                mentions[subject] += len(xs)
                for label in objects_of.get(subject, ()):
                    ys = starts.get(label)
                    for x in xs if ys else ():
                        for y in ys[bisect_left(ys, x - widest) : bisect_left(ys, x + widest + 1)]:
                            if y >= x + len(subject) or x >= y + len(label):
                                near[subject, label][bisect_left(thresholds, abs(x - y))] += 1
        return [(mentions[row[0]], mentions[row[1]], *near[row]) for row in rows]

    return count


def rust_matchers(labels: list[str]) -> Iterator[Callable[[list[bytes]], int]]:
    """Which of its two fast automata wins depends on the cache, so both are tried."""
    import ahocorasick_rs as rs

    for implementation in (rs.Implementation.ContiguousNFA, rs.Implementation.DFA):
        encoded = [label.encode() for label in labels]
        find = rs.BytesAhoCorasick(encoded, implementation=implementation).find_matches_as_indexes
        yield lambda texts, find=find: sum(len(find(text, overlapping=True)) for text in texts)


class Hyperscan:
    """Short labels get `\\b`, which halves the calls into Python and makes it faster."""

    def __init__(self, labels: list[str]) -> None:
        import hyperscan

        self._labels = [label.encode() for label in labels]
        self._database = hyperscan.Database(mode=hyperscan.HS_MODE_BLOCK)
        self._database.compile(expressions=[self._expression(label) for label in self._labels])

    @staticmethod
    def _expression(label: bytes) -> bytes:
        literal = b"".join(b"\\x%02x" % byte for byte in label)
        if len(label) > 4 or not label.isalnum():
            return literal
        return rb"\b" + literal + rb"\b"

    def match(self, texts: list[bytes]) -> None:
        def on_match(label, start, end, flags, context):
            pass

        for text in texts:
            self._database.scan(text, match_event_handler=on_match)

    def mentions(self, text: bytes) -> int:
        """Its matches that are whole words: the check of its answer, which is not timed."""
        found = []
        self._database.scan(text, match_event_handler=lambda *match: found.append(match))
        count = 0
        for label, _, end, *_ in found:
            start = end - len(self._labels[label])
            before = text[max(start - 4, 0) : start].decode(errors="ignore")
            through = before + text[start:end].decode()
            around = through + text[end : end + 4].decode(errors="ignore")
            count += is_mention(around, len(before), len(through), "word")
        return count


def regex_matcher(labels: list[str]) -> Callable[[list[str]], int]:
    """The paper's way: one pass over each document for each label."""
    patterns = [re.compile(re.escape(label)) for label in labels]

    def match(texts: list[str]) -> int:
        found = 0
        for text in texts:
            for pattern in patterns:
                position = 0
                while hit := pattern.search(text, position):
                    found, position = found + 1, hit.start() + 1
        return found

    return match
