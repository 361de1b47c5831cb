"""Files, summaries and the console. Nothing here knows how the agent learns."""
