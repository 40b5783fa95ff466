"""Feed each mind the opposite of its own offer, and see what becomes of its coherence."""

import mindloop


def contrary(history, condition):
    return -history.offer.sel(condition=condition).isel(reflection=-1)


if __name__ == "__main__":
    own = {"contrary": {"source": contrary, "twin": "loop"}}
    run = mindloop.run("demo", "runs/contrary", conditions=["observer", "loop"], condition=own, seeds=4, thoughts=40)

    print(mindloop.load(run).text.sel(condition="contrary", seed=0, thought=39).item())
    for result in mindloop.findings(run).named:
        print(f"{result.contrast.label}: {result.estimate.mean:+.3f}")
