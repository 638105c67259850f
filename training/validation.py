"""Character error rates on writers that training never sees."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from bovw.geometry import FRAME_STEP
from bovw.recognition.alphabet import BLANK, TOKENS
from training.hands import load_lines
from training.network import Network

_LINES_A_CORPUS = 120


@torch.no_grad()
def error_rates(network: Network) -> dict[str, float]:
    """Return the rate on each corpus, after their mean."""
    by_corpus = defaultdict(list)
    for line in load_lines(held_out=True):
        by_corpus[line.cut.writer.partition("/")[0]].append(line)
    rates = {}
    for corpus, all_lines in by_corpus.items():
        lines = all_lines[:: len(all_lines) // _LINES_A_CORPUS + 1]
        strips = [line.strip for line in lines]
        outputs = network.eval()(torch.from_numpy(np.hstack(strips))[None, None] / 255)
        truths = [line.transcript.tokens.strip() for line in lines]
        texts = map(_best_path, outputs.text.split([strip.shape[1] // FRAME_STEP for strip in strips]))
        rates[corpus] = sum(map(Levenshtein.distance, texts, truths, strict=False)) / sum(map(len, truths))
    return {"mean": float(np.mean([*rates.values()]))} | rates


def _best_path(logits: Tensor) -> str:
    tokens = (TOKENS[token] for token, _ in groupby(logits[:, : len(TOKENS)].argmax(dim=1).tolist()))
    return " ".join("".join(tokens).replace(BLANK, "").split())
