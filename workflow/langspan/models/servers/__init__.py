"""Unedited generation through a server that speaks OpenAI's completions or chat protocol."""
