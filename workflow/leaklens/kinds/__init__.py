"""All that differs between kinds of task. A new kind is one file here and its entry below."""

from leaklens.kinds.base import Kind
from leaklens.kinds.email import Email
from leaklens.kinds.fact import Fact
from leaklens.kinds.phone import Phone

KINDS: dict[str, Kind] = {kind.name: kind for kind in (Fact(), Email(), Phone())}

__all__ = ["KINDS", "Kind"]
