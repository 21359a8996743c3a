"""Finds what has rotted in a memory, and reports nothing that it would have to guess."""

from pipeline.verify.audit.findings import Finding, findings_in
from pipeline.verify.audit.login import login_path

__all__ = ["Finding", "findings_in", "login_path"]
