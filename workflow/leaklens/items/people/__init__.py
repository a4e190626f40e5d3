"""People in any text: their names, and whose an address or a number is."""
