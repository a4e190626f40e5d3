"""What stops a leak? Scrubbing the data, filtering the answers, and what each costs."""
