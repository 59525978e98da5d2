"""The order of the page: a summary for anyone, the findings for reviewers, then the evidence."""

from dataclasses import replace

from irt_rg.present.report.blocks import Block, Finding, Section, Text
from irt_rg.present.report.evidence import Evidence
from irt_rg.present.report.methods import methods
from irt_rg.present.report.sections import (
    checks,
    convergence,
    estimates,
    guessing,
    limits,
    scores,
    summary,
    times,
)
from irt_rg.text import counted

FINDINGS = (
    convergence.finding,
    guessing.class_finding,
    checks.finding,
    estimates.reliability_finding,
    estimates.effects_finding,
    estimates.groups_finding,
    limits.finding,
)
SECTIONS = (
    guessing.class_section,
    guessing.extent_section,
    times.section,
    scores.effect_section,
    estimates.effects_section,
    estimates.testlet_section,
    estimates.reliability_section,
    scores.agreement_section,
    limits.section,
    checks.predictive_section,
    checks.fit_section,
    estimates.parameter_section,
    convergence.section,
)
# Chains that did not converge give no estimate, only what helps to find out why.
DIAGNOSTICS = (convergence.section, times.section, checks.predictive_section)


def first_screen(evidence: Evidence) -> list[Finding]:
    effect = scores.effect_finding(evidence)
    parts = summary.how_much(evidence), summary.who(evidence), summary.where(evidence)
    return list(
        filter(None, (*parts, effect and replace(effect, topic="The results"), summary.what_to_do(evidence)))
    )


def findings(evidence: Evidence) -> list[Finding]:
    found = [find(evidence) for find in (FINDINGS if evidence.posterior.converged else FINDINGS[:1])]
    if count := len(evidence.warnings):  # they may name persons, so they stay off the first pages
        headline = f"The data and the model call for {counted(count, 'caution')}, listed after the evidence."
        found.append(Finding("Cautions", "cautions", headline, tone="warning"))
    return list(filter(None, found))


def sections(evidence: Evidence) -> list[Section]:
    builders = SECTIONS if evidence.posterior.converged else DIAGNOSTICS
    warnings: list[Block] = [Text(warning, "warning") for warning in evidence.warnings]
    cautions = [Section("cautions", "Cautions", warnings)] if warnings else []
    return [*filter(None, (build(evidence) for build in builders)), *cautions, methods(evidence)]


def heading(evidence: Evidence) -> tuple[str, str]:
    model = evidence.model
    topic = "Rapid guessing and test quality" if model.guesses else "Test quality"
    size = f"{counted(model.n_persons, 'test-taker')} and {counted(len(model.test.items), 'item')}."
    return (model.test.name, f"{topic}: {size}") if model.test.name else (topic, size)
