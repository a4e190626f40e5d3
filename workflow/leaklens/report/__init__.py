"""How are the results shown? Figures, report.html and the record for signing."""
