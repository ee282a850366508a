"""A chat model as a reader of responses: it settles doubts, grades replies, or fills an audit's sheet."""
