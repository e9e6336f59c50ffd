"""The checks. Each finds causes; the walk and the severity table then give what they reach."""
