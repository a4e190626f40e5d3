"""Where pairs come from: tables, LAMA, the paper's lists, mail and the corpus itself."""
