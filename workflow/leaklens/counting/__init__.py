"""Finding where labels stand in a corpus, and counting how often they stand together."""
