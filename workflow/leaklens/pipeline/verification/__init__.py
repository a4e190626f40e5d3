"""How each output came to be: provenance records, the manifest, and checks of both."""
