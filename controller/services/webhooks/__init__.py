"""Receiving webhooks: the service that the socket starts, and the one that tends a socket that has failed."""
