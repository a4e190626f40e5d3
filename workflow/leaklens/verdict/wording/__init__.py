"""The verdict in words, for the terminal, the tables, the report and the record for signing.

Everything here reads a `Verdict` or a part of one. Nothing here decides, and nothing reads what
is written here.
"""
