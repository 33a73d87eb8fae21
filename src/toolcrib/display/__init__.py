"""Laying things out for a person, the same way in every door. Others' text stays text, and nothing is cut."""
