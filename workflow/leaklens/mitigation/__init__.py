"""What can be done about leakage, and how much it helps."""
