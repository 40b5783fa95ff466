"""Builds the dashboards with Grafana's SDK. After a change, run this file to write them again."""

from pathlib import Path
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models

FOLDER = Path(__file__).with_name("dashboards")
SOURCE = models.DataSourceRef(type_val="prometheus", uid="prometheus")
CHOSEN = '{run=~"$run", model=~"$model"}'
RUN = "{{run}}"


class Panel(NamedTuple):
    title: str
    query: str
    legend: str
    unit: str
    description: str
    now: bool = False  # a figure for the present, and not a curve


def series(name: str) -> str:
    return f"mindloop_{name}{CHOSEN}"


def rate(name: str) -> str:
    return f"rate({series(f'{name}_total')}[$__rate_interval])"


def total(query: str) -> str:
    """`instance` stays, so that two jobs with the same names are not added up."""
    return f"sum without (population) ({query})"


STAGE, POPULATION, CONDITION = (f"{RUN}: {{{{{label}}}}}" for label in ("stage", "population", "condition"))
ALERTS = Panel(
    "Alerts firing",
    'count by (alertname, run) (ALERTS{alertstate="firing", alertname=~"Mindloop.*"}) or on () vector(0)',
    "{{alertname}} {{run}}",
    "none",
    "Of every run.",
    now=True,
)
THROUGHPUT = [
    ALERTS,
    Panel("Progress", series("progress_ratio"), STAGE, "percentunit", "Of the present stage.", now=True),
    Panel("Time left", series("remaining_seconds"), STAGE, "s", "In the present stage, at its mean speed.", now=True),
    Panel(
        "Age of the last commit",
        f"time() - {series('last_commit_timestamp_seconds')}",
        RUN,
        "s",
        "It should stay below a window's time.",
        now=True,
    ),
    Panel("Thoughts a second", total(rate("thoughts")), RUN, "short", "Of all minds, twins included."),
    Panel("Tokens a second", total(rate("tokens")), RUN, "short", "Of all minds, twins included."),
    Panel(
        "Time by phase",
        f"avg without (population) ({rate('phase_seconds')})",
        f"{RUN}: {{{{phase}}}}",
        "percentunit",
        "Share of the clock, in the mean population.",
    ),
    Panel(
        "Waiting at the reflection",
        rate("wait_seconds"),
        POPULATION,
        "percentunit",
        "Share of the clock, by population. The others wait for the lowest line.",
    ),
    Panel("Device memory", series("device_memory_bytes"), POPULATION, "bytes", "Of each population's rank 0."),
    Panel("Restarts", series("restarts_total"), POPULATION, "none", "Of each population, since the run was started."),
    Panel("Populations", series("populations"), RUN, "none", "Those that have their resources."),
    Panel(
        "Load by node",
        "avg by (ip) (ray_node_gpus_utilization) or avg by (ip) (ray_node_cpu_utilization)",
        "{{ip}}",
        "percent",
        "Of its GPUs, or its CPUs if it has none. From Ray.",
    ),
    Panel("Memory by node", "max by (ip) (ray_node_mem_used)", "{{ip}}", "bytes", "From Ray."),
]
EXPERIMENT = [
    ALERTS,
    Panel(
        "Ladder stages",
        f"sum by (state) ({series('ladder_stages')})",
        "{{state}}",
        "none",
        "Of the models that are loaded now.",
        now=True,
    ),
    Panel("Thoughts stored", series("committed_thoughts"), RUN, "none", "Of each mind; steps, if wordless.", now=True),
    Panel(
        "Fidelity",
        series("fidelity_ratio"),
        CONDITION,
        "percentunit",
        "Minds whose self-model is nearest their own states. Chance is one in the number of seeds.",
    ),
    Panel(
        "Consecutive cosine",
        series("consecutive_cosine"),
        CONDITION,
        "none",
        "Between one thought's content and the next. Near 1, minds are stuck.",
    ),
    Panel(
        "Capped injections", series("capped_ratio"), CONDITION, "percentunit", "Those that were shortened to the cap."
    ),
    Panel(
        "Degenerate text",
        series("degenerate_ratio"),
        CONDITION,
        "percentunit",
        "Thoughts that are no longer language. Above 20%, a condition gets no verdict.",
    ),
    Panel("Wordless: error", series("error_norm"), CONDITION, "none", "Its length. At 1, nothing is predicted."),
    Panel(
        "Wordless: away", series("away_ratio"), CONDITION, "percentunit", "States far from where their mind settled."
    ),
]


def _panel(panel: Panel, figures: int) -> Any:
    query = prometheus.Dataquery().ref_id("A").expr(panel.query).legend_format(panel.legend)
    built: Any
    if panel.now:
        built = stat.Panel().with_target(query.instant()).span(24 // figures).height(5)
        built.text_mode(styles.BigValueTextMode.VALUE_AND_NAME).color_mode(styles.BigValueColorMode.NONE)
        built.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    else:
        legend = common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM)
        built = timeseries.Panel().with_target(query.range()).span(12).height(8).legend(legend)
    return built.title(panel.title).description(panel.description).unit(panel.unit).datasource(SOURCE)


def _choice(label: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .datasource(SOURCE)
        .query(f"label_values(mindloop_populations, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)  # which also makes Grafana escape a name for the regular expression
        .include_all(True)
        .all_value(".+")
        .current(models.VariableOption(text="All", value="$__all"))
    )


def _dashboard(name: str, title: str, panels: list[Panel]) -> str:
    built = dashboard.Dashboard(title).uid(f"mindloop-{name}").tags(["mindloop"]).refresh("10s").time("now-1h", "now")
    built.with_variable(_choice("model")).with_variable(_choice("run"))
    for number, panel in enumerate(panels, 1):
        built.with_panel(_panel(panel, sum(each.now for each in panels)).id(number))
    return JSONEncoder(sort_keys=True, indent=1).encode(built.build()) + "\n"


def dashboards() -> dict[Path, str]:
    return {
        FOLDER / f"{name}.json": _dashboard(name, f"mindloop: {title}", panels)
        for name, title, panels in (
            ("throughput", "throughput and cluster", THROUGHPUT),
            ("experiment", "experiment", EXPERIMENT),
        )
    }


if __name__ == "__main__":
    for path, text in dashboards().items():
        path.write_text(text)
