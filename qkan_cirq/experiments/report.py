"""The report of a run: an HTML page, a CSV file per table and an SVG file per figure."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from resource_estimator.io.files import write_atomically
from resource_estimator.reporting.document import Document, Figure, Format, Table
from resource_estimator.reporting.renderers import render_document

PAGE_NAME = "report.html"


@attrs.frozen(kw_only=True)
class Claim:
    """A statement of the paper, and its verdict.

    Attributes:
        statement: What the paper claims.
        published: The paper's values.
        ours: The reproduced values.
        rule: The criterion for `holds`.
        holds: Whether the reproduced values meet `rule`.
        version: The version of qkan-cirq that computed them.
    """

    statement: str
    published: str
    ours: str
    rule: str
    holds: bool = attrs.field(converter=bool)
    version: str = ""


@attrs.frozen(kw_only=True)
class Analysis:
    """An experiment's section of the report. Tables and figures are keyed by file stem."""

    lead: Sequence[str] = ()
    claims: Sequence[Claim] = ()
    tables: Mapping[str, Table] = attrs.field(factory=dict)
    figures: Mapping[str, Figure] = attrs.field(factory=dict)
    notes: Sequence[str] = ()

    def add_version(self, version: str) -> Analysis:
        """Labels each claim and figure, and each table that has no `version` column."""
        tables = dict(self.tables)
        for stem, table in self.tables.items():
            if "version" not in table.columns:
                rows = [[*row, version] for row in table.rows]
                tables[stem] = attrs.evolve(table, columns=[*table.columns, "version"], rows=rows)
        figures = {
            stem: Figure(f"{figure.caption} Computed by qkan-cirq {version}.", figure.svg)
            for stem, figure in self.figures.items()
        }
        claims = [attrs.evolve(claim, version=version) for claim in self.claims]
        return attrs.evolve(self, claims=claims, tables=tables, figures=figures)


@attrs.frozen(kw_only=True)
class Report:
    """The result of `reproduce`.

    Attributes:
        title: The heading of the page.
        output_directory: Contains the log and the report's files.
        analyses: One per experiment.
        trial_count: Number of distinct trials in the report.
        resumed_count: Number of those that were read from the log.
        cpu_seconds: Total CPU time of the trials, including resumed ones.
        quick: Whether the run was too small to evaluate claims.
    """

    title: str
    output_directory: Path
    analyses: Sequence[Analysis] = attrs.field(repr=False)
    trial_count: int
    resumed_count: int
    cpu_seconds: float
    quick: bool

    @property
    def claims(self) -> list[Claim]:
        """The claims of all experiments, in report order."""
        return [claim for analysis in self.analyses for claim in analysis.claims]

    @property
    def tables(self) -> dict[str, Table]:
        """All tables, keyed by the stem of their CSV file."""
        columns = ["claim", "verdict", "paper", "here", "holds if", "version"]
        rows = [
            (c.statement, self._format_verdict(c), c.published, c.ours, c.rule, c.version)
            for c in self.claims
        ]
        tables = {"claims": Table("The paper's claims", columns, rows)} if rows else {}
        return tables | dict(item for analysis in self.analyses for item in analysis.tables.items())

    @property
    def figures(self) -> dict[str, Figure]:
        """All figures, keyed by the stem of their SVG file."""
        return dict(sorted(item for analysis in self.analyses for item in analysis.figures.items()))

    def build_summary(self) -> Document:
        """Returns the verdicts and totals, for a terminal."""
        rows = [(self._format_verdict(claim), claim.statement) for claim in self.claims]
        totals = (
            f"Trials: {self.trial_count:,}, of which {self.resumed_count:,} came from the log. "
            f"They took {self.cpu_seconds:,.0f} s of CPU time. "
            f"The report is {self.output_directory / PAGE_NAME}."
        )
        return Document(
            title=self.title,
            lead=[*self._build_lead(), totals],
            tables=[Table("", ["verdict", "claim"], rows)] if rows else [],
            notes=[] if rows else self._collect_notes(),
        )

    def write_files(self) -> None:
        """Writes the page, tables and figures to `output_directory`."""
        tables, figures = self.tables, self.figures
        for stem, table in tables.items():
            text = render_document(Document(title=stem, tables=[table]), Format.CSV)
            write_atomically(self.output_directory / f"{stem}.csv", text)
        for stem, figure in figures.items():
            write_atomically(self.output_directory / f"{stem}.svg", figure.svg)
        main_table, *appendix = tables.values()
        page = Document(
            title=self.title,
            lead=self._build_lead(),
            tables=[main_table],
            figures=list(figures.values()),
            appendix=appendix,
            notes=self._collect_notes(),
        )
        write_atomically(self.output_directory / PAGE_NAME, render_document(page, Format.HTML))

    def _collect_notes(self) -> list[str]:
        return list(dict.fromkeys(note for analysis in self.analyses for note in analysis.notes))

    def _build_lead(self) -> list[str]:
        lead = list(dict.fromkeys(text for analysis in self.analyses for text in analysis.lead))
        if self.quick:
            return ["This is a quick run: too few seeds and steps to judge anything.", *lead]
        if self.claims:
            held_count = sum(claim.holds for claim in self.claims)
            return [f"Of {len(self.claims)} claims of the paper, {held_count} hold here.", *lead]
        return lead

    def _format_verdict(self, claim: Claim) -> str:
        return "not judged" if self.quick else "holds" if claim.holds else "does not hold"
