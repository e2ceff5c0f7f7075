"""Experiments that set the paper preset beside other methods, or beside the paper's own figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.experiments.baselines import BASELINES
from bench.experiments.graphs import INJECTED, ORGANIC, Source
from bench.experiments.models import Emptied, Trained
from bench.experiments.published import published
from bench.experiments.setting import Setting, names, scored, trained_on
from bench.experiments.tables import Row, Table
from bench.experiments.trials import Baseline, Finetuned, RowNorm, Scored, TrainingTime, Trial
from owleye.models.config import PRESETS

SHOTS = 10
RIVALS = {"OwlEye": "OwlEye", "ARC": "ARC", "UNPrompt": "UNPrompt", "CARE": "CARE", "GHRN": "GHRN (10-shot)"}
ZERO_SHOT_TABLES = {"auroc": 6, "auprc": 1}
SEEN = {"YelpChi": "†", "Reddit": "‡"}  # by the shipped model
SEEN_NOTE = (
    "Not zero-shot, for this graph or one in this mean: the shipped model was trained † on its labels, "
    "‡ on those of a log of its family."
)


def zero_shot(setting: Setting) -> list[Table]:
    model, targets = setting.trained(), setting.targets()
    rows = [Row("paper preset", scored(model, targets)), *_others(setting, targets)]
    return _beside_rivals("Zero-shot", ZERO_SHOT_TABLES, model, targets, rows)


def ten_shot(setting: Setting) -> list[Table]:
    model, targets = setting.trained(), setting.targets()
    trials = {target.name: Finetuned(model, target.as_in_paper(), SHOTS) for target in targets}
    rows = [Row("paper preset", trials), *_others(setting, targets, SHOTS)]
    return _beside_rivals("10-shot", {"auroc": 7, "auprc": 2}, model, targets, rows)


def other_split(setting: Setting) -> list[Table]:
    model = setting.trained(["Reddit", "BlogCatalog", "Questions", "Cora"])
    targets = setting.targets(
        ["Flickr", "CiteSeer", "PubMed", "ACM", "Weibo", "Facebook", "YelpChi", "Amazon"]
    )
    rows = [Row("paper preset", scored(model, targets)), *_others(setting, targets)]
    kinds = {"injected": INJECTED, "organic": ORGANIC}
    means = {kind: [name for name in names(targets) if name in group] for kind, group in kinds.items()}
    tables = _beside_rivals("The other split", {"auroc": 9, "auprc": 8}, model, targets, rows)
    return [replace(table, means=means) for table in tables]


def anomaly_rates(setting: Setting) -> list[Table]:
    model, (facebook,) = setting.trained(), setting.folder.every("Facebook")
    targets = {f"+{percent}%": replace(facebook, planted=percent / 100) for percent in (0, 10, 20)}
    rows = [
        Row("paper preset", {added: Scored(model, target) for added, target in targets.items()}),
        Row("shipped model", {added: Scored(setting.shipped, target) for added, target in targets.items()}),
        *(
            Row(name, {added: Baseline(name, target) for added, target in targets.items()})
            for name in BASELINES
        ),
        *(
            Row(
                name,
                published={added: published(11, f"{name} {added}", "auprc")["Facebook"] for added in targets},
            )
            for name in ("OwlEye", "ARC", "UNPrompt")
        ),
    ]
    return [Table("Facebook with more anomalies planted, AUPRC (Table 11)", "auprc", list(targets), rows)]


def as_stored(setting: Setting) -> list[Table]:
    """The paper preset as a user would run it, with no graph's rows scaled."""
    model, targets = setting.trained(), setting.targets()
    model = replace(model, graphs=setting.folder.every(*names(model.graphs)))
    trials = {target.name: Scored(model, target) for target in targets}
    return _beside_owleye("Without `scale_rows`", model, trials)


def full_size(setting: Setting) -> list[Table]:
    model = setting.trained(width=PRESETS["paper"].width, patterns=PRESETS["paper"].patterns)
    untrained, targets = replace(model, config=replace(model.config, steps=0)), setting.targets()
    more = [
        Row("own patterns only", scored(Emptied(model), targets)),
        Row("own patterns only, no training", scored(Emptied(untrained), targets)),
    ]
    return _beside_owleye("Full size", model, scored(model, targets), more)


def row_norms(setting: Setting) -> list[Table]:
    figures = published(19, "norm", "norm")
    targets = setting.targets(list(figures))
    rows = [
        Row("here", {target.name: RowNorm(target.as_in_paper()) for target in targets}),
        Row("OwlEye", published=figures),
    ]
    return [Table("Mean row norm after projection (Table 19)", "norm", names(targets), rows, digits=3)]


def times(setting: Setting) -> list[Table]:
    model, targets = setting.trained(), setting.targets()
    trainings = {"training graphs": TrainingTime(model)}
    if "ACM" in setting.folder:
        trainings["ACM"] = TrainingTime(setting.trained(["ACM"]))
    rows = [
        Row("paper preset", trainings),
        *(Row(name, published=published(20, name, "seconds")) for name in RIVALS),
    ]
    note = "The quoted times are seconds on an RTX 4090, at full size."
    training = Table(
        "Training, CPU seconds (Table 20)", "cpu_seconds", ["training graphs", "ACM"], rows, notes=[note]
    )
    finetuned = {target.name: Finetuned(model, target.as_in_paper(), SHOTS) for target in targets}
    rows = [
        Row("paper preset, zero-shot", scored(model, targets)),
        Row("paper preset, 10-shot", finetuned),
    ]
    return [
        training,
        Table("Fine-tuning and scoring, CPU seconds (Figure 3)", "cpu_seconds", names(targets), rows),
    ]


def _others(setting: Setting, targets: Sequence[Source], shots: int = 0) -> list[Row]:
    """The shipped model and the baselines, which take each graph as it is stored."""
    shipped = {target.name: Scored(setting.shipped, target, shots) for target in targets}
    return [
        Row("shipped model", shipped, marks=SEEN),
        *(
            Row(name, {target.name: Baseline(name, target, shots) for target in targets})
            for name in BASELINES
        ),
    ]


def _beside_rivals(
    title: str, numbers: Mapping[str, int], model: Trained, targets: Sequence[Source], rows: Sequence[Row]
) -> list[Table]:
    return [
        Table(
            f"{title}, {metric.upper()} (Table {number})",
            metric,
            names(targets),
            [
                *rows,
                *(Row(label, published=published(number, name, metric)) for name, label in RIVALS.items()),
            ],
            means={"mean": names(targets)},
            notes=[trained_on(model), SEEN_NOTE],
        )
        for metric, number in numbers.items()
    ]


def _beside_owleye(
    title: str, model: Trained, trials: Mapping[str, Trial], more: Sequence[Row] = ()
) -> list[Table]:
    size = f"width {model.config.width}, {model.config.patterns} patterns"
    tables = [
        Table(
            f"{title}, {metric.upper()} (Table {number})",
            metric,
            list(trials),
            [Row(size, trials, published(number, "OwlEye", metric)), *more],
            means={"mean": list(trials)},
        )
        for metric, number in ZERO_SHOT_TABLES.items()
    ]
    rows = [Row(size, {"training": TrainingTime(model)})]
    return [
        *tables,
        Table(f"{title}, CPU seconds", "cpu_seconds", ["training"], rows, notes=[trained_on(model)]),
    ]
