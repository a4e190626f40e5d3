"""The error that a user can act on."""


class InputError(Exception):
    """Bad input. The message names the file, the line or key, and the remedy.

    It is shown without a traceback and lands in shareable logs, so it never quotes a personal
    label, corpus text or generated text. What the remedy needs of those goes into `unlogged`,
    which only the terminal shows.
    """

    def __init__(self, *message: object, unlogged: str = "") -> None:
        super().__init__(*message)
        self.unlogged = unlogged
