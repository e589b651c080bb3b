"""The part of a report that states a provider's jobs and their usage."""

import attrs

from qkan_cirq.jobs.summary import JobsPendingError, RunSummary
from resource_estimator.reporting.document import Cell, Document, Table

RESUME_HINT = (
    "Repeat the run or train command to continue, or add --cancel to cancel the pending jobs."
)

_MAX_LISTED_JOB_COUNT = 20


def build_pending_report(error: JobsPendingError) -> Document:
    return add_run_summary(Document(title="Jobs are pending", lead=[RESUME_HINT]), error.run)


def add_run_summary(document: Document, run: RunSummary) -> Document:
    jobs: list[dict[str, Cell]] = [
        {
            "id": job.id,
            "state": job.state,
            "circuits": job.circuit_count,
            "shots": job.shots,
            "seconds": job.seconds,
            "usd": job.usd,
            "reason": job.reason or None,
        }
        for job in run.jobs
    ]
    date = run.calibration_date and run.calibration_date.isoformat()
    is_metered = bool(jobs) and all(job.is_metered for job in run.jobs)
    basis = "time as metered" if is_metered else "estimated"
    if run.provider == "local":
        basis = "simulated, nothing is charged"
    price = "" if run.usd is None else f" and {run.usd:,.2f} USD"
    summary = (
        f"Provider: {run.provider}. Device: {run.device_id}. Calibration date: "
        f"{date or 'unknown'}. Usage: {run.seconds:,.2f} s{price} in {len(jobs):,} job(s) "
        f"({basis})."
    )
    title = "Jobs" if len(jobs) <= _MAX_LISTED_JOB_COUNT else "Latest jobs (JSON lists all)"
    tables = [Table.from_records(title, jobs[-_MAX_LISTED_JOB_COUNT:])] if jobs else []
    shots = sum(job.shots for job in run.jobs)
    record = {
        "provider": run.provider,
        "device_id": run.device_id,
        "calibration_date": date,
        "job_ids": [job.id for job in run.jobs],
        "jobs": jobs,
        "usage": {"shots": shots, "seconds": run.seconds, "usd": run.usd, "metered": is_metered},
    }
    return attrs.evolve(
        document,
        lead=[*document.lead, summary],
        tables=[*document.tables, *tables],
        data={**document.data, **record},
    )
