"""Working out recipes from the definitions of a connector's tools."""
