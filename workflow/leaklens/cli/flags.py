"""Advice for a command that has no config: a setting goes by the flag that gives it."""

import re

_SETTING = re.compile(
    r"(?:(?:the corpus's|the task's|the inventory's|its|the|A) )?"
    r"`(?:recitation\.|attacker\.)?(?P<key>bad_lines|text_field|region|layout|budget|access|dtype"
    r"|gpus|detector|control|(?<=corpus's `)tokenizer)(?:: (?P<value>\w+))?`(?: on the corpus)?"
)


def in_flags(message: str) -> str:
    """Turn each setting in a message into its flag: `bad_lines: skip` is `--bad-lines skip`."""

    def flag(setting: re.Match[str]) -> str:
        words = filter(None, [setting["key"].replace("_", "-"), setting["value"]])
        return f"`--{' '.join(words)}`"

    return _SETTING.sub(flag, message)
