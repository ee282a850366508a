"""Reading other people's responses: tables, and the logs of the tools that `formats` lists."""
