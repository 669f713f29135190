"""The metrics: what each one means, which trials it uses and the statistic that it applies."""

from analysis.metrics.attribution import ATTRIBUTION, REWARDS
from analysis.metrics.confidence import CONFIDENCE
from analysis.metrics.control import CONTROL
from analysis.metrics.metric import RULE_DEFINITIONS, RULES, Compared, Formula, Metric
from analysis.metrics.performance import PERFORMANCE

__all__ = ["METRICS", "RULES", "RULE_DEFINITIONS", "TESTABLE", "Compared", "Formula", "Metric"]

METRICS = {
    metric.name: metric for metric in (*PERFORMANCE, *CONFIDENCE, *CONTROL, *ATTRIBUTION, *REWARDS)
}

TESTABLE = [name for name, metric in METRICS.items() if metric.compared and name != "ece"]
"""The metrics that a plan may make primary."""
