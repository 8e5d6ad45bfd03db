"""A project shared with a team or a crowd: who joins, what each is asked, and what their answers add up to."""
