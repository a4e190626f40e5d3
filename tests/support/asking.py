"""Loading a local model and asking it, in one call."""

from leaklens.models.inference.generate import LocalModel


def generate(prompts, folder, settings, runtime, checkpoint=None):
    """A GENERATIONS frame for a PROMPTS frame, and notes on how it was made."""
    return LocalModel(folder, settings.dtype, runtime).generate(prompts, settings, checkpoint)
