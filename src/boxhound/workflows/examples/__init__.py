"""Learn from a folder of examples, with no project: the classes of whole images, and of every pixel."""
