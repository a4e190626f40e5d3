"""Benchmarks. A regular package, because Opacus installs one of the same name."""
