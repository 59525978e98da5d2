"""The order of the page: the findings, then the sections that bear them out."""

from irt_rg.present.report.blocks import Finding, Section
from irt_rg.present.report.evidence import Evidence
from irt_rg.present.report.methods import describe_model, methods
from irt_rg.present.report.sections import checks, convergence, estimates, guessing, limits, scores, times
from irt_rg.text import counted

FINDINGS = (
    convergence.finding,
    guessing.class_finding,
    guessing.where_finding,
    guessing.who_finding,
    scores.effect_finding,
    estimates.reliability_finding,
    estimates.effects_finding,
    limits.finding,
    checks.finding,
)
SECTIONS = (
    guessing.class_section,
    times.section,
    guessing.extent_section,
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
    methods,
)


def findings(evidence: Evidence) -> list[Finding]:
    cautions = [Finding("Caution", "methods", warning, tone="warning") for warning in evidence.warnings]
    return [finding for find in FINDINGS if (finding := find(evidence))] + cautions


def sections(evidence: Evidence) -> list[Section]:
    return [section for build in SECTIONS if (section := build(evidence))]


def subtitle(evidence: Evidence) -> str:
    model = evidence.model
    size = f"{counted(model.n_persons, 'person')}, {counted(len(model.test.items), 'item')}"
    return f"{size}, {counted(len(model.test.testlets), 'testlet')}. Model: {describe_model(model)}."
