"""Formats a head's scores as text, for the terminal and the Models page."""

from ser.workflows.evaluation.results import ClassificationScores, HeadScores, Interval, ScaleScores


def format_score(score: float | None, interval: Interval = None, *, is_percentage: bool = True) -> str:
    """Format a score and its interval, such as "61.0 % (55.2 to 66.9)"."""
    if score is None:
        return "undefined"
    factor, spec, unit = (100, ".1f", " %") if is_percentage else (1, ".2f", "")
    text = f"{factor * score:{spec}}{unit}"
    return f"{text} ({factor * interval[0]:{spec}} to {factor * interval[1]:{spec}})" if interval else text


def summarize_scores(scores: HeadScores) -> dict[str, str]:
    """Return the title and the formatted value of each of a head's measures, the main one first."""
    summary = {}
    if isinstance(scores, ScaleScores):
        summary["Rank correlation"] = format_score(
            scores.correlation, scores.correlation_interval, is_percentage=False
        )
        if scores.mean_absolute_error is not None:
            summary["Mean absolute error"] = format_score(scores.mean_absolute_error, is_percentage=False)
    optional_rates: dict[str, float | None] = {"Unsure": scores.unsure_share}
    if isinstance(scores, ClassificationScores):
        summary["Unweighted accuracy"] = format_score(
            scores.unweighted_accuracy, scores.unweighted_accuracy_interval
        )
        summary["Accuracy"] = format_score(scores.accuracy, scores.accuracy_interval)
        optional_rates["Accuracy when not unsure"] = scores.accuracy_when_sure
        optional_rates["Calibration error"] = scores.calibration_error
        if detection := scores.detection:
            optional_rates["False alarms"] = detection.false_positive_rate
            optional_rates["Misses"] = detection.false_negative_rate
            optional_rates["Equal error rate"] = detection.equal_error_rate
    return summary | {title: format_score(rate) for title, rate in optional_rates.items() if rate is not None}
