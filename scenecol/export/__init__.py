"""Chapter files, cut lists, ad cues and the review page: one module a format."""

from scenecol.export.jobs import Job, plan, save
from scenecol.export.targets import Target

__all__ = ["Job", "Target", "plan", "save"]
