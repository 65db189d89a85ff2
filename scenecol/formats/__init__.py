"""Chapter files, cut lists and ad cues: one module a format, with its reader beside its writer.

Writing:

targets   the table of formats, and `[FORMAT:]PATH`
outputs   plans each film's outputs, and refuses early; `writing` then writes them
export    what every format is written from

Reading:

sniffing   picks a file's reader, or names its kind among the `unsupported`
entries    what every reader returns; `measuring` puts those on the film's clock
reading    makes chapters or transitions of them; `retime` fits our own JSON to another copy

editors/ has the timelines of video editors, typed/ the lists that people type, and review/ the
review page. Each other module is a format, except `xmltext`, which the XML formats share.
"""
