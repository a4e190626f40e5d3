"""The `risk:` section: the ranked list of the pairs most at risk."""

from pydantic import PositiveInt

from leaklens.base import Settings


class Risk(Settings):
    """The ranked list of the pairs most at risk."""

    model: str | None = None
    """The audited model whose answers calibrate the probabilities. By default, for each task, the
    largest that is no control."""
    calibrate_on: dict[str, str] = {}
    """A task that no model has been asked, with the audited task of the same kind whose calibration
    it takes. This is how to judge a corpus before training on it."""
    top: PositiveInt = 1_000
    """How many pairs of each task are listed."""
