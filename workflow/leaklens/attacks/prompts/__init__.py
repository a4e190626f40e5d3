"""From pairs to the text that a model is given, and the answers that it is judged against."""
