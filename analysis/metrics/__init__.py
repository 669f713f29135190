"""The metrics. To add one, put its `Metric` among those of its subject; nothing else lists it."""

from analysis.metrics.attribution import ATTRIBUTION, REWARDS
from analysis.metrics.confidence import CONFIDENCE
from analysis.metrics.control import CONTROL
from analysis.metrics.metric import Metric
from analysis.metrics.performance import PERFORMANCE, SCORE

METRICS = {
    metric.name: metric for metric in (*PERFORMANCE, *CONFIDENCE, *CONTROL, *ATTRIBUTION, *REWARDS)
}


def every_metric() -> dict[str, Metric]:
    """With those that other metrics add."""
    derived = (each.metric for metric in METRICS.values() for each in metric.adds)
    return METRICS | {metric.name: metric for metric in derived}


def testable_metrics() -> list[Metric]:
    """Those that a plan may make primary."""
    return [metric for metric in METRICS.values() if metric.compared and not metric.descriptive]


def plannable_metrics() -> dict[str, str]:
    """The titles of those that a pilot can be used to plan for, with the score first."""
    plannable = (metric for metric in METRICS.values() if metric.plannable)
    return {metric.name: metric.title for metric in (SCORE, *plannable)}
