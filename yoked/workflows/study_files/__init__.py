"""A study’s design as a file: what was asked, of whom and how, without any answer."""
