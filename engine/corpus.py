"""Prompts to fit or survey a lens on."""

import hashlib
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from engine.errors import MindloopError
from engine.files import read_text
from engine.hub import download
from engine.lens import FIRST_VALID
from engine.text import Text

Prompt = Sequence[int]
FEWEST_TOKENS = FIRST_VALID + 2
PARAGRAPH = 600  # characters; wikitext's headings and stubs are shorter, and these fill a prompt


def digest(prompt: Prompt) -> str:
    return hashlib.sha256(np.array(prompt, np.int64).tobytes()).hexdigest()[:16]


def _wikitext(split: str) -> list[str]:
    import pyarrow.parquet as pq

    remedy = 'give a text file as the corpus, or "self" for text that the model samples'
    path = download("Salesforce/wikitext", f"wikitext-2-raw-v1/{split}-00000-of-00001.parquet", remedy, kind="dataset")
    lines = [line for line in pq.read_table(path)["text"].to_pylist() if len(line) >= PARAGRAPH]
    return [lines[index] for index in np.random.RandomState(0).permutation(len(lines))]  # or all are of one article


def read_prompts(corpus: str, text: Text, count: int, held_out_from: Collection[str] | None = None) -> list[Prompt]:
    """The first `count` usable prompts of "wikitext" or a file. To survey a lens, give the digests of its prompts."""
    if corpus == "wikitext":
        lines = _wikitext("train" if held_out_from is None else "validation")
    else:
        lines = read_text(Path(corpus), limit_mb=1024).split("\n")
    prompts = (text.lens_prompt(line.strip()) for line in lines if line.strip())
    used = set(held_out_from or ())
    usable = list(islice((p for p in prompts if len(p) >= FEWEST_TOKENS and digest(p) not in used), count))
    if not usable:
        unused = " that the lens was not fitted on" if used else ""
        raise MindloopError(
            f"{corpus} has no line of {FEWEST_TOKENS} tokens or more{unused}: give one paragraph a line"
        )
    return usable
