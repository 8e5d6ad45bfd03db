"""Find images on the web, and fetch them politely and safely."""
