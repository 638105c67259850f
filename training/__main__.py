"""Fetch, train and export the encoder. Run again, it resumes from its checkpoints."""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import torch

from training.cutting import STRIP_TABLE, cut_corpora
from training.detector import train_detector
from training.export import export, save_weights
from training.fetch import fetch_corpora, fetch_fonts
from training.folders import HERE
from training.recipes import RECIPES
from training.train import train


def main() -> None:
    parser = argparse.ArgumentParser(prog="training/run", description=__doc__)
    parser.add_argument("--networks", nargs="*", choices=RECIPES, default=[*RECIPES], help="which to train")
    parser.add_argument("--steps", type=int, help="for each network, in place of its recipe's")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1, help="threads for the network")
    parser.add_argument("--renderers", type=int, default=1, help="processes that draw lines")
    parser.add_argument("--output", type=Path, default=HERE.parent / "storage" / "encoder.onnx")
    parser.add_argument("--fetch-only", action="store_true", help="only gather the fonts, word lists and corpora")
    parser.add_argument("--detector", action="store_true", help="train the text detector instead, in minutes")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    cv2.setNumThreads(0)
    fetch_fonts()
    if options.detector:
        train_detector(HERE.parent / "storage" / "detector.npz", options.seed)
        return
    fetch_corpora()
    if not STRIP_TABLE.exists():
        cut_corpora()
    if options.fetch_only:
        return
    for recipe in map(RECIPES.__getitem__, options.networks):
        train(replace(recipe, steps=options.steps or recipe.steps), options.seed, options.renderers)
        save_weights(recipe)
    export(options.output)


if __name__ == "__main__":
    main()
