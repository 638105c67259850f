"""From a page image to straight strips of text."""
