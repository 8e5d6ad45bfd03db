"""Name a whole image's class, from its descriptor."""
