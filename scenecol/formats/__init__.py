"""Write and read chapter files, cut lists and ad cues.

targets      the table of formats, and `[FORMAT:]PATH`
outputs      plans each film's outputs, and refuses early
writing      writes the planned outputs
export       what every format is written from

sniffing     opens a list, and picks its reader
unsupported  refuses by name the files that only look like lists
entries      what the readers return: times that are still text
measuring    puts entries on the film's clock
reading      makes chapters or transitions of them
retime       fits our own JSON to another copy of the film

editors/     the timelines of video editors
typed/       the lists that people type
review/      the review page
xmltext      what the XML formats share

Each other module is one format, with its reader beside its writer.
"""
