"""OAuth 2.1 towards remote servers. A person logs in from the command line; gateways only use and refresh."""
