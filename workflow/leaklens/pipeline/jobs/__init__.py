"""One module for each job, whose `run` goes from files and settings to library calls."""
