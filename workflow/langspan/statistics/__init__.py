"""Paired statistics over scored responses. Every result is a table of proportions."""
