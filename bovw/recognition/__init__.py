"""From strips to frames: the alphabet, the encoder, and what it gives for each frame."""
