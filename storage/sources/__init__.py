"""Books as libraries hold them: finding them, and decoding their pages."""
