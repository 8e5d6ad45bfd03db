"""Find images that are like one another."""
