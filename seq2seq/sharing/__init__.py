"""A model as one file to pass on, with a card that says what it is."""
