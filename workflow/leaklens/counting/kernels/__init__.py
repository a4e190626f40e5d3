"""The compiled loops of the fast engine. They allocate nothing and hold no lock."""
