"""Sizes past which input is refused. docs/method.md states them."""

MAX_DOCUMENT_BYTES = 512 * 2**20
MAX_LABEL_CHARACTERS = 1_000
MAX_PAIRS = 10_000_000
MAX_DISTANCE = 10_000
MAX_CONTEXT_TOKENS = 2_000
