"""What training, play and the report agree on about a finished game."""

# A column of the logs -> its TensorBoard tag.
GAME_TAGS = {"score": "episode/reward", "length": "episode/length"}
# The running average of the score is over this many games.
RECENT_GAMES = 20
