"""Where training keeps what it fetches and makes."""

from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE.parent / ".training"
FONTS, WORDS, CORPORA = WORK / "fonts", WORK / "words", WORK / "corpora"
WEIGHTS = HERE / "encoder.safetensors"
"""The shipped encoder's weights as floats, from which a new run starts."""
