"""Experiments that change one thing in the paper preset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bench.experiments.graphs import Source
from bench.experiments.models import Emptied, Extended, Recipe, Trained
from bench.experiments.published import Figure, published
from bench.experiments.setting import TEST, TRAINING, Setting, names, scored, trained_on
from bench.experiments.tables import Row, Table

SENSITIVITY = {
    "tau": (1.0, 2.0, 3.0, 4.0),
    "temperature": (0.001, 0.1, 0.01, 0.0001),
    "margin": (0.2, 0.1, 0.5, 1.0),
    "beta": (0.01, 1.0, 0.1, 0.001),
}  # the preset's value first


@dataclass(frozen=True)
class Variant:
    label: str
    model: Recipe
    published: Mapping[str, Figure] = field(default_factory=dict)


def ablation(setting: Setting) -> list[Table]:
    model = setting.trained()
    variants = [
        Variant("whole", model, published(14, "OwlEye", "auprc")),
        Variant("no normalisation", setting.trained(normalise=False)),
        Variant("no structure", setting.trained(structure=False), published(14, "no structure", "auprc")),
        Variant("no truncation", setting.trained(truncation=0.0)),
        Variant("no training", setting.trained(steps=0)),
    ]
    return [_table("Ablation", "Figure 3, Table 14", model, setting.targets(), variants)]


def continual(setting: Setting) -> list[Table]:
    model = setting.trained(["PubMed", "Cora", "Questions", "YelpChi"])
    more = setting.folder.every("Flickr", "CiteSeer", "BlogCatalog")
    targets = setting.targets(["Facebook", "Weibo", "Reddit", "Amazon"])
    tables = []
    for number, title, finetuned in (
        (3, "Adding patterns", False),
        (4, "Adding patterns and fine-tuning", True),
    ):
        variants = [Variant("none added", model, published(number, "0", "auprc"))]
        for count, last in enumerate(more, 1):
            extended = Extended(model, more[:count], finetuned)
            variants.append(Variant(f"+ {last.name}", extended, published(number, str(count), "auprc")))
        tables.append(_table(title, f"Table {number}", model, targets, variants))
    return tables


def dictionary_size(setting: Setting) -> list[Table]:
    variants = [
        Variant(f"{size} patterns", setting.trained(patterns=size), published(5, str(size), "auprc"))
        for size in (10, 100, 200, 500, 1000, 2000)
    ]
    return [_table("Dictionary size", "Table 5", setting.trained(), setting.targets(), variants)]


def own_patterns(setting: Setting) -> list[Table]:
    model = setting.trained()
    variants = [
        Variant("all dictionaries", model, published(16, "all", "auprc")),
        Variant("own patterns only", Emptied(model), published(16, "own", "auprc")),
    ]
    return [_table("Own patterns only", "Table 16", model, setting.targets(), variants)]


def domain_shift(setting: Setting) -> list[Table]:
    model = setting.trained()
    models = {"with": model, "without": setting.trained([name for name in TRAINING if name != "YelpChi"])}
    return [
        _table(
            "Domain shift",
            "Table 12",
            model,
            setting.targets(),
            [Variant(f"{word} YelpChi", each, published(12, word, metric)) for word, each in models.items()],
            metric,
        )
        for metric in ("auroc", "auprc")
    ]


def similarity(setting: Setting) -> list[Table]:
    variants = [
        Variant(choice, setting.trained(similarity=choice), published(13, choice, "auprc"))
        for choice in ("structure", "both")
    ]
    return [_table("Channels in the similarity", "Table 13", setting.trained(), setting.targets(), variants)]


def projections(setting: Setting) -> list[Table]:
    variants = [
        Variant(label, setting.trained(projection=choice), published(15, choice, "auprc"))
        for choice, label in {"pca": "PCA", "svd": "SVD", "kernel_pca": "kernel PCA", "nmf": "NMF"}.items()
    ]
    return [_table("Projections", "Table 15", setting.trained(), setting.targets(), variants)]


def median_or_mean(setting: Setting) -> list[Table]:
    """The paper trains on Weibo here, in CiteSeer's place: the two differ only given a graph of huge norm."""
    tested, notes = [name for name in TEST if name != "Weibo"], []
    if "Weibo" in setting.folder:
        model = setting.trained(["Weibo" if name == "CiteSeer" else name for name in TRAINING])
        tested.append("CiteSeer")
    else:
        norms, model = published(19, "norm", "norm"), setting.trained()
        factor = norms["Weibo"].mean / norms["CiteSeer"].mean
        graphs = (replace(each, factor=factor) if each.name == "CiteSeer" else each for each in model.graphs)
        model = replace(model, graphs=tuple(graphs))
        notes.append(f"CiteSeer stands in for Weibo, with its features times {factor:.1f} for Weibo's norm.")
    variants = [
        Variant(
            choice,
            Trained(replace(model.config, aggregate=choice), model.graphs),
            published(17, choice, "auprc"),
        )
        for choice in ("median", "mean")
    ]
    table = _table("Median against mean", "Table 17", model, setting.targets(tested), variants)
    return [replace(table, notes=[*table.notes, *notes])]


def sensitivity(setting: Setting) -> list[Table]:
    tables = []
    for name, values in SENSITIVITY.items():
        variants = [
            Variant(
                f"{name} {value:g}",
                setting.trained(**{name: value}),
                published(21, f"{name}={value:g}", "auroc"),
            )
            for value in values
        ]
        tables.append(
            _table("Sensitivity", "Table 21", setting.trained(), setting.targets(), variants, "auroc")
        )
    return [replace(tables[0], rows=[row for table in tables for row in table.rows])]


def truncation(setting: Setting) -> list[Table]:
    size = setting.config.patterns
    variants = [
        Variant(f"{share:.0%}", setting.trained(truncation=share), published(22, str(share), "auprc"))
        for share in (0.1, 0.05, 0.2, 0.3, 0.5)
    ] + [
        Variant(
            f"{count} patterns", setting.trained(truncation=count / size), published(22, str(count), "auprc")
        )
        for count in (5, 10)
        if count < size
    ]
    return [_table("Patterns truncated", "Table 22", setting.trained(), setting.targets(), variants)]


def _table(
    title: str,
    origin: str,
    model: Trained,
    targets: Sequence[Source],
    variants: Sequence[Variant],
    metric: str = "auprc",
) -> Table:
    """Each variant is compared with the first."""
    first, *others = (Row(each.label, scored(each.model, targets), each.published) for each in variants)
    return Table(
        f"{title}, {metric.upper()} ({origin})",
        metric,
        names(targets),
        [first, *(replace(row, reference=first) for row in others)],
        means={"mean": names(targets)},
        notes=[trained_on(model)],
    )
