"""Token files give the documents that were tokenized, in every maker's layout."""

import gzip
import io
import json
import random
import struct
from itertools import accumulate, chain

import numpy as np
import polars as pl
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from leaklens.base.errors import InputError
from leaklens.config.counting import ScanSettings
from leaklens.config.study import Config
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.corpus.shard_files import list_files
from leaklens.corpus.token_batches import joins_turns
from leaklens.corpus.token_decoding import decoder_named
from leaklens.counting.scan import scan_shard
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shards

TEXTS = [f"Zoë 😀 was  born in\nOslo {n} ." + " la" * (n % 7) for n in range(40)]
END = 0


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    made = Tokenizer(models.BPE())
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    made.train_from_iterator(
        TEXTS,
        trainers.BpeTrainer(
            vocab_size=270, special_tokens=["<|endoftext|>"], initial_alphabet=alphabet
        ),
    )
    made.add_tokens(["  Zoë 王"])
    made.save(path := str(tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"))
    return path


@pytest.fixture
def ids(tokenizer, monkeypatch):
    monkeypatch.setattr("leaklens.corpus.token_layouts.BLOCK_TOKENS", 64)
    return [[*one.ids, END] for one in Tokenizer.from_file(tokenizer).encode_batch(TEXTS)]


def flat(ids, stored="<u2"):
    return np.array(list(chain(*ids)), stored).tobytes()


def megatron(ids, name="a.bin"):
    """Each document is two sequences."""
    lengths = [n for one in ids for n in (3, len(one) - 3)]
    offsets = [4 * n for n in accumulate([0, *lengths[:-1]])]
    head = struct.pack("<9sQBQQ", b"MMIDIDX\0\0", 1, 4, len(lengths), len(ids) + 1)
    firsts = range(0, len(lengths) + 1, 2)
    index = head + flat([lengths], "<i4") + flat([offsets, firsts], "<i8")
    return {name: flat(ids, "<i4"), "a.idx": index}


def pythia(ids):
    files = megatron(ids)
    data = files.pop("a.bin")
    return files | {"a-00000-of-00001.bin": data[:999], "a-00001-of-00001.bin": data[999:]}


def olmo(ids):
    """Its documents lack their end tokens."""
    ends = list(accumulate(len(one) - 1 for one in ids))
    rows = "".join(f"{a},{b},id,source,1\n" for a, b in zip([0, *ends], ends, strict=False))
    return {
        "a.npy": flat([one[:-1] for one in ids], "<u4"),
        "a.csv.gz": gzip.compress(rows.encode()),
    }


def rows(ids):
    masks = [[1] * len(one) + [0] for one in ids]
    return pl.DataFrame({"input_ids": [[*one, 99] for one in ids], "attention_mask": masks})


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


LAYOUTS = {
    "Megatron": megatron,
    "Pythia": pythia,
    "OLMo": olmo,
    "NumPy": lambda ids: {"a.npy": saved(lambda f: np.save(f, np.array([list(chain(*ids))])))},
    "datatrove": lambda ids: {
        "a.ds": flat(ids),
        "a.ds.index": flat([accumulate(map(len, ids))], "<u8"),
        "a.ds.metadata": b"name|2\n1",
    },
    "llm.c": lambda ids: {
        "a.bin": struct.pack("<3i1012x", 20240801, 7, sum(map(len, ids)))
        + flat([[END, *one[:-1]] for one in ids], "<u4")
    },
    "nanoGPT": lambda ids: {"a.bin": flat([[*one, END] for one in ids])},
    "JSON Lines": lambda ids: {"a.jsonl": rows(ids).write_ndjson().encode() + b"\n"},
    "Parquet": lambda ids: {"a.parquet": saved(rows(ids).write_parquet)},
}


def written(folder, files):
    (folder / "data").mkdir()
    for name, data in files.items():
        (folder / "data" / name).write_bytes(data)
    return folder / "data"


def texts_of(folder, **reading):
    listed = list_files(folder, Reading(**reading))
    assert not listed.unread
    return [
        one.text for path in listed.shards for one in Shard(path, Reading(**reading)).documents()
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_documents_whole_split_or_resumed(
    tmp_path, monkeypatch, tokenizer, ids, layout
):
    folder = written(tmp_path, LAYOUTS[layout](ids))
    assert texts_of(folder, tokenizer=tokenizer) == TEXTS
    (path,) = list_files(folder, reading := Reading(tokenizer=tokenizer)).shards
    later = [one for batch in Shard(path, reading).batches(17) for one in batch.documents()]
    assert [(one.line, one.text) for one in later] == list(enumerate(TEXTS, 1))[17:]
    monkeypatch.setattr("leaklens.pipeline.plan.token_files._BYTES_IN_A_SHARD", 400)
    corpus = {"files": str(folder), "tokenizer": tokenizer}
    parts = shards(Study(Config(results=str(tmp_path / "results"), corpora={"c": corpus})), "c")
    assert (len({part.key for part in parts}) > 3) == (path.suffix not in (".jsonl", ".parquet"))
    assert [one.text for part in parts for one in Shard(part.path, reading).documents()] == TEXTS


@pytest.mark.thorough
def test_counts_equal_those_of_the_same_text(tmp_path, tokenizer, ids):
    pairs = pl.DataFrame({"pair_id": [0], "subject": ["Zoë"], "object": ["Oslo"]})
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    settings = ScanSettings(kind="fact", reading=Reading(tokenizer=tokenizer))
    ours, notes = scan_shard(written(tmp_path, megatron(ids)) / "a.bin", pairs, settings)
    plain, plain_notes = scan_shard(tmp_path / "a.jsonl", pairs, ScanSettings(kind="fact"))
    assert ours.equals(plain) and ours["subject_count"][0] == len(TEXTS)
    assert notes["characters"] == plain_notes["characters"]


def test_the_table_decodes_as_the_library_does(tokenizer):
    decoder, rng = decoder_named(tokenizer), random.Random(0)
    for _ in range(50):
        ids = np.array(rng.choices(range(decoder.size), k=60))
        bounds = [0, *sorted(rng.choices(range(61), k=4)), 60]
        assert decoder.texts(ids, bounds) == decoder.texts_slowly(ids, bounds)


@pytest.mark.parametrize(
    ("files", "reading", "message"),
    [
        (lambda ids: {"a.bin": flat(ids, "<u4")}, {}, "should be 4"),
        (lambda ids: {"a.bin": flat(ids * 2)}, {"token_bytes": 4}, "tokenizer has only"),
        (lambda ids: {"a.bin": flat([*ids, [5_000]])}, {}, "id 5,000"),
        (lambda ids: {"a.bin": flat(ids)[:-1]}, {}, "cut short"),
        (lambda ids: megatron(ids) | {"a.bin": flat(ids[:-1], "<i4")}, {}, "cut short"),
        (lambda ids: megatron(ids) | {"a.idx": megatron(ids)["a.idx"][:-8]}, {}, "index of"),
        (megatron, {"token_bytes": 2}, "has 4 bytes"),
        (lambda ids: {"a.bin": flat(ids)}, {"tokenizer": None}, "Set the corpus's `tokenizer`"),
    ],
)
def test_a_wrong_width_tokenizer_or_index_is_refused(
    tmp_path, tokenizer, ids, files, reading, message
):
    with pytest.raises(InputError, match=message):
        texts_of(written(tmp_path, files(ids)), **{"tokenizer": tokenizer} | reading)


def test_megatrons_own_files(shared_data):
    texts = texts_of(shared_data / "megatron", tokenizer=str(shared_data / "megatron"))
    assert len(texts) == 1_000 and texts[0].startswith("A magazine supplement with an image of")
    assert not any("<|endoftext|>" in text for text in texts)


def chatml(*roles):
    return "".join(f"<|im_start|>{role}\nOslo {n}<|im_end|>\n" for n, role in enumerate(roles))


@pytest.mark.parametrize("opening", [None, "<|im_start|>"])
@pytest.mark.parametrize(
    ("conversation", "between"),
    [
        (chatml("user", "assistant", "user", "assistant"), "<|endoftext|>"),
        (chatml("system", "user", "assistant", "tool", "assistant", "user", "assistant"), ""),
        (chatml("user", "assistant"), ""),
        ("Oslo, and no chat<|im_end|>", ""),
    ],
)
def test_an_answer_keeps_its_question(tokenizer, tmp_path, conversation, between, opening):
    made = Tokenizer.from_file(tokenizer)
    made.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    made.save(str(tmp_path / "tokenizer.json"))
    named = {"eos_token": "<|im_end|>", "bos_token": opening}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(named))
    (tmp_path / "a.bin").write_bytes(flat([made.encode((conversation + between) * 3).ids]))
    texts = [
        one.text for one in Shard(tmp_path / "a.bin", Reading(tokenizer=str(tmp_path))).documents()
    ]
    assert [text.count("Oslo") for text in texts if text.strip()] == [
        conversation.count("Oslo")
    ] * 3
    is_joined = joins_turns(str(tmp_path), None, tmp_path / "a.bin")
    assert is_joined == conversation.startswith("<|im_start|>")
