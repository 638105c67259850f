"""Text in photographs: an SVM over windows proposes it, and letters found by MSER confirm it."""
