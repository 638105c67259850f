"""The recipe that trains the encoder on rendered text. Not in the wheel."""
