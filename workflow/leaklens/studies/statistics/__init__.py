"""Does co-occurrence explain what a model gets right? Functions from frames to frames."""
