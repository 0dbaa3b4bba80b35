"""Embeds classical functions as gates."""
