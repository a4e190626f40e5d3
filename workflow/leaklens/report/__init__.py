"""report.html: one file, with no network, that a lab can hand to an auditor."""
