"""From a name to the words that find images of it."""
