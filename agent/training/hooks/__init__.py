"""Hooks read each round's record and write logs and videos. They never change what is learned."""
