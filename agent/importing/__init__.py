"""Other trainers' weights, turned into our settings and variables."""
