"""Chapter files, cut lists and ad cues: one module a format, with its reader beside its writer."""
