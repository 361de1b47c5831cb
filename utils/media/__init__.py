"""Videos, GIFs, overlays and the live window."""
