"""What did a model learn, and why? The papers' questions: association, memorization, membership."""
