"""Character error rates on writers that training never sees."""

from collections import defaultdict
from itertools import groupby

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from bovw.alphabet import BLANK, TOKENS
from bovw.geometry import FRAME_STEP
from training.hands import load_lines
from training.network import Encoder

_LINES_A_CORPUS = 120


@torch.no_grad()
def error_rates(encoder: Encoder) -> dict[str, float]:
    """Return the mean over corpora for each network, and the deep one's rate on each corpus."""
    by_corpus = defaultdict(list)
    for line in load_lines(held_out=True):
        by_corpus[line.cut.writer.partition("/")[0]].append(line)
    shallow, deep = {}, {}
    for corpus, all_lines in by_corpus.items():
        lines = all_lines[:: len(all_lines) // _LINES_A_CORPUS + 1]
        strips = [line.strip for line in lines]
        outputs = encoder.eval()(torch.from_numpy(np.hstack(strips))[None, None] / 255)
        truths = [line.transcript.tokens.strip() for line in lines]
        for rates, logits in ((shallow, outputs.text), (deep, outputs.deep_text)):
            texts = map(_best_path, logits.split([strip.shape[1] // FRAME_STEP for strip in strips]))
            rates[corpus] = sum(map(Levenshtein.distance, texts, truths, strict=False)) / sum(map(len, truths))
    return {"shallow": float(np.mean([*shallow.values()])), "deep": float(np.mean([*deep.values()]))} | deep


def _best_path(logits: Tensor) -> str:
    tokens = (TOKENS[token] for token, _ in groupby(logits[:, : len(TOKENS)].argmax(dim=1).tolist()))
    return " ".join("".join(tokens).replace(BLANK, "").split())
