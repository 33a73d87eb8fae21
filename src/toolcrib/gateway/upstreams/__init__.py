"""The connectors of a running gateway: their processes, their listings, and the view that each profile has."""
