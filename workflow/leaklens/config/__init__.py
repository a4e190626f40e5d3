"""What did the user ask for? The typed config, with every default filled in."""
