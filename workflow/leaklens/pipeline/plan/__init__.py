"""How a step is planned: its jobs, their content keys, and what they ask of a cluster.

Nothing here reads a table or a model, so a plan is quick on a login node.
"""
