"""Training a causal model: from scratch, by fine-tuning, with LoRA or with DP-SGD."""
