"""The default method: a tape of frames, each with a look and a reading."""
