"""May a model be released, and why?"""
