"""The one way from a check to its report: causes, the walk, severity, waivers."""
