"""The check of the guessing class in plain words: the rate or why there is none, and what to run next."""

import numpy as np

from irt_rg.analysis.guessing.check import (
    FEWEST_CHECKED,
    FEWEST_MARKED,
    GuessClass,
    assess_guessing,
)
from irt_rg.analysis.guessing.extent import guess_extent
from irt_rg.config.model import Threshold
from irt_rg.model.behaviours import WIDEST
from irt_rg.model.specification import Model
from irt_rg.model.thresholds import FIXED_SECONDS, METHODS, UNKNOWN
from irt_rg.results.result import Posterior
from irt_rg.text import counted

# Each completes "No guessing rate: ...".
REASONS = {
    "not converged": "the chains did not converge",
    "unchecked": "this fit uses no response's own time, so its guessing class cannot be checked",
    "misses guessers": "responses that look like guesses lie outside the model's guessing class",
    "not fast": "the model's guessing class is not fast",
    "slow members": "the model's guessing class holds slow responses",
    "too few": "there are too few responses to judge",
    "scattered": "the times of the guesses vary too much for this model to find them all",
    "not at chance": "the model's guessing class is not at chance",
    "times misfit": "the model does not fit the times where guesses and solutions overlap",
}
_ROBUST = "Next: fit again with `--model robust-rg`."
_SHORTER = "Next: lower `model.rapid_seconds` to where the report's histograms show the guesses to peak."
_NEXT = {
    "unchecked": "Next: fit `--model robust-rg`, with a time for each item.",
    "too few": f"Next: fit more persons. The check needs {FEWEST_MARKED} marked responses, or almost none "
    f"among {FEWEST_CHECKED}. Until then, `irt-rg check` counts the responses under a threshold.",
    "lost times": "Next: if times of 0 were rounded down, set `data.zero_times: rounded` and fit "
    "`--model robust-rg`. Otherwise, find out why these times are missing.",
}
_NEXT_IF_RAPID = {
    "misses guessers": "Next: raise `model.rapid_seconds` to the typical time of those responses or, if "
    "they are taken for quick solutions, set `model.quick_solutions: false`.",
    "times misfit": "Next: fit again with `model.time_family: heavy-tailed`.",
    "scattered": "Next: fit `--model mtm-rg`, whose guesses may take any time.",
    "not fast": _SHORTER,
    "slow members": _SHORTER,
    "not at chance": "Next: run `irt-rg check` for wrong keys, and confirm `test.options`. If both are "
    "right, lower `model.rapid_seconds`.",
}


def guessing_lines(posterior: Posterior) -> list[str]:
    """The verdict, the other behaviours, the evidence and the next step; nothing without guessing."""
    found = assess_guessing(posterior)
    if found is None:
        return moderation_lines(posterior.model)
    if found.verdict == "not converged":
        return [headline(found), *filter(None, [next_step(posterior)])]
    unexplained = "" if found.verdict == "guessing" else without_model(found)
    lines = headline(found), *other_behaviours(posterior), grounds(found), unexplained, apart(found)
    return [line for line in (*lines, next_step(posterior)) if line]


def threshold_name(threshold: Threshold) -> str:
    seconds = FIXED_SECONDS if threshold == "fixed" else threshold
    return METHODS[seconds] if isinstance(seconds, str) else f"{seconds:g} s"


def moderation_lines(model: Model) -> list[str]:
    """What a threshold has set aside, if anything."""
    if not (moderation := model.moderation):
        return []
    settings, judged = model.settings, moderation.flags[moderation.flags != UNKNOWN]
    lines = [
        f"The {threshold_name(settings.threshold)} threshold flags {judged.sum():,} of {len(judged):,} timed "
        f"responses ({percent(judged.sum() / max(len(judged), 1))}) as rapid."
        + " They are scored as not given."
        * settings.moderated
    ]
    if none := int(np.isnan(moderation.thresholds.seconds).sum()):
        lines.append(f"It has no threshold for {counted(none, 'item')}, where nothing is flagged.")
    if settings.min_effort:
        persons = counted(int(model.filtered.sum()), "person")
        lines.append(f"Left out, with no score: {persons} with an effort under {settings.min_effort:g}.")
    return lines


def headline(found: GuessClass) -> str:
    if found.rate is None:
        return f"No guessing rate: {REASONS[found.verdict]}."
    where = " to items with their own time" if found.untimed_items else ""
    ends = interval(found.lower, found.upper)
    rate = f"{percent(found.rate)} of the responses{where} are rapid guesses {ends}."
    return rate if found.verdict == "guessing" else f"There is almost no rapid guessing: {rate}"


def other_behaviours(posterior: Posterior) -> list[str]:
    """Skips and quick solutions, beside a stated rate."""
    found, model = assess_guessing(posterior), posterior.model
    if not found or not found.is_stated:
        return []
    shares, lines = guess_extent(posterior).test, []
    if "skips" in shares.index:
        skips, both = (
            f"{percent(row['share'])} {interval(row['lower'], row['upper'])}"
            for row in shares.loc[["skips", "disengaged"]].to_dict("records")
        )
        lines.append(f"Rapid skips are another {skips}, so {both} are disengaged in all.")
    elif model.data.omitted is not None and model.settings.omissions == "missing":
        omissions = counted(int(model.data.omitted.sum()), "omission")
        lines.append(f"That leaves out {omissions}, whose rapid skips `--model robust-rg` would count.")
    if "quick_solutions" in shares.index:
        share = percent(shares["share"]["quick_solutions"])
        lines.append(f"Apart from these, {share} are quick solutions: fast, but right as often as others.")
    return lines


def grounds(found: GuessClass) -> str:
    marked, missed = found.marked, found.missed
    if missed:
        which = {
            "fast persons": f"fast responses of {counted(missed.persons, 'person')} who were fast throughout",
            "fast responses": "fast responses",
            "lost times": "responses whose times are missing",
        }[missed.kind]
        return (
            f"The class leaves out {missed.count:,} {which}. They are {missed.accuracy:.0%} right, against "
            f"{missed.chance:.0%} by chance and {missed.usual_accuracy:.0%} for others on the same items."
        )
    if found.verdict == "slow members":
        share = percent(found.slow_share)
        return f"It takes {share} of all responses for guesses, though they were slower than most solutions."
    if found.verdict == "scattered":
        return f"Their log times have an SD of {found.scatter:.1f}, where the model allows {WIDEST:g}."
    if marked is None:
        return f"The times mark none of {found.checked:,} responses as a guess." if found.checked else ""
    text = (
        f"The times alone mark {marked.count:,} of {found.checked:,} responses as guesses. These "
        f"typically took {marked.seconds:.1f} s, against {marked.usual_seconds:.1f} s for solutions, "
        f"and {marked.accuracy:.0%} are right, against {marked.chance:.0%} by chance."
    )
    if found.verdict == "not fast":
        return f"{text} The class as a whole typically takes {marked.class_seconds:.1f} s."
    if marked.count < FEWEST_MARKED:
        return text
    low, high = marked.class_interval
    return (
        f"{text} Allowing for the solutions among them, the class is {marked.class_accuracy:.0%} right "
        f"(95% interval {low:.0%} to {high:.0%})."
    )


def without_model(found: GuessClass) -> str:
    fast = found.very_fast
    if fast is None:
        return f"No response took under {FIXED_SECONDS:g} s." if found.checked else ""
    return (
        f"Model aside, {counted(fast.count, 'response')} ({percent(fast.count / found.checked)}) took under "
        f"{FIXED_SECONDS:g} s: {fast.accuracy:.0%} are right, against {fast.chance:.0%} by chance."
    )


def apart(found: GuessClass) -> str:
    if found.untimed_share is None or not (found.is_stated or found.verdict == "unchecked"):
        return ""
    return (
        f"Items with no time of their own ({found.untimed_items}) cannot be checked. Their share in the "
        f"class, {percent(found.untimed_share)}, is from responses only, and may reflect low discrimination."
    )


def next_step(posterior: Posterior) -> str:
    found, rapid = assess_guessing(posterior), posterior.model.settings.rapid
    if not found or found.is_stated or (rapid and found.verdict == "not converged"):
        return ""  # what to do about convergence is said with it
    steps = _NEXT | _NEXT_IF_RAPID if rapid else _NEXT
    cause = found.missed.kind if found.missed and found.verdict == "misses guessers" else ""
    return steps.get(cause) or steps.get(found.verdict, _ROBUST)


def percent(share: float) -> str:
    """With a second decimal for a small share."""
    return f"{share:.2%}" if 0 < share < 0.00995 else f"{share:.1%}"


def interval(lower: float | None, upper: float | None) -> str:
    return f"(95% interval {percent(lower or 0)} to {percent(upper or 0)})"
