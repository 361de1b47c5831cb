"""The report: runs read from disk, grouped, plotted and laid out as a page."""
