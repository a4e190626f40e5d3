"""What happens around every job: its log, its GPUs, the checks on its sources and its provenance."""
