"""`mindloop lens`."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.options import ModelName, Pairs
from engine.errors import MindloopError

app = typer.Typer(help="Fit, survey, merge and export Jacobian lenses.", no_args_is_help=True)

Corpus = Annotated[
    str, typer.Option(help='A file with one prompt a line; "wikitext"; or "self", for text that the model samples.')
]
Prompts = Annotated[int, typer.Option(min=1, max=100_000, help="How many prompts at most.")]


def _layers(text: str, blocks: int) -> list[int]:
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if not parts or not all(part.isdecimal() and int(part) < blocks - 1 for part in parts):
        raise MindloopError(
            f"--layers {text} is not a list of this model's layers: give numbers from 0 to {blocks - 2}"
        )
    return sorted(set(map(int, parts)))


def _new_file(path: Path) -> Path:
    from cluster.folders import lasting

    if (path := lasting(path)).exists():
        raise MindloopError(f"{path} exists, and nothing is overwritten: choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@app.command()
def fit(
    model: ModelName,
    layers: Annotated[str, typer.Option(help="Layers to fit, such as 15,21.")],
    corpus: Corpus = "wikitext",
    prompts: Prompts = 120,
    out: Annotated[Path | None, typer.Option(help="By default, MODEL.lens.safetensors here.")] = None,
    pairs: Pairs = None,
) -> None:
    """Fit a lens. It stops early once the mean has converged, and resumes if it is interrupted."""
    from cluster.commands import model_session, model_study
    from cluster.display import make_console
    from cluster.lenses import FittedLens
    from engine.model import Model

    study = model_study(model, pairs or [], lens_corpus=corpus)
    path = _new_file(out or Path(f"{Path(study.model).name}.lens.safetensors"))
    opened = Model(study.model)
    source = FittedLens(opened, study.lens_corpus, prompts, _layers(layers, opened.shape.blocks))
    with model_session(study, opened) as session:
        lens = source.obtain(session)
    lens.save(path)
    console = make_console()
    for layer, cosine in lens.agreement.items():
        console.print(f"layer {layer}: the two halves of the prompts agree at cosine {cosine:.3f}")
    console.print(f"fitted on {lens.prompts} prompts: {path}", soft_wrap=True)
