"""Files as each release stored them, of a tiny random model. They are never rewritten, and must always open."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mindloop
from engine.lens import load_lens
from engine.record import read_record


@pytest.mark.parametrize("run", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda run: run.name)
def test_a_released_run_and_its_lens_open_whole(run):
    record, arrays = read_record(run), mindloop.load(run)
    assert load_lens(run / "lens.safetensors").digest(record.study.layer) == record.lens_digest
    for table, axis in (("thoughts", "thought"), ("reflections", "reflection")):
        rows = pd.read_parquet(run / table).set_index(["condition", "seed", "thought"])
        for column, value in rows.loc["loop", 1, 2].items():
            name = (
                f"self_model_{column}" if table == "reflections" and column in ("words", "atoms", "weights") else column
            )
            np.testing.assert_array_equal(arrays[name].sel({"condition": "loop", "seed": 1, axis: 2}), value)
    assert mindloop.findings(run).runs[0].tuning["trace_layer"] == record.study.trace_layer
