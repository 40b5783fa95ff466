"""Times vLLM on the frame, unsteered. A script, so that any environment with vLLM can run it."""

import json
import sys
import time
from pathlib import Path
from typing import Any


def time_thoughts(job: dict[str, Any]) -> float:
    from vllm import LLM, SamplingParams

    length = len(job["frame"]) + job["tokens"]
    llm = LLM(
        job["model"],
        dtype=job["dtype"],
        load_format="dummy" if job["random"] else "auto",
        skip_tokenizer_init=True,
        enable_prefix_caching=job["prefix_cache"],
        enforce_eager=job["eager"],
        max_model_len=length,
        max_num_seqs=job["minds"],
        max_num_batched_tokens=max(job["minds"] * length, 2048),
    )
    sampling = SamplingParams(min_p=job["min_p"], max_tokens=job["tokens"], ignore_eos=True, detokenize=False)
    seconds = []
    for _ in range(1 + job["repeats"]):
        start = time.perf_counter()
        llm.generate([{"prompt_token_ids": job["frame"]}] * job["minds"], sampling, use_tqdm=False)
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(str(time_thoughts(json.loads(sys.argv[1]))))
