"""How sure a share is: intervals, and the clusters of pairs that they allow for."""
