"""Write one film's result to its outputs: text files, standard output, or a film with chapters."""

import importlib
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from scenecol.errors import OutputError
from scenecol.formats import youtube
from scenecol.formats.export import Export, Thumbnails
from scenecol.formats.targets import MUXERS, TEXT_FORMATS
from scenecol.support import files
from scenecol.support.text import one_line
from scenecol.timeline.breaks import BreakRule, pick_breaks
from scenecol.timeline.segmentation import Segmentation

if TYPE_CHECKING:
    from scenecol.media.write.chapters import ChapterWriter

log = logging.getLogger("scenecol")


@dataclass(frozen=True)
class OutputOptions:
    """The options of the command line that have these names."""

    force: bool = False
    skip_existing: bool = False
    in_place: bool = False
    replace_chapters: bool = False
    keep_times: bool = False
    dry_run: bool = False
    breaks: BreakRule | None = None


@dataclass(frozen=True)
class Output:
    """`path` is None for standard output."""

    format: str
    path: Path | None
    in_place: bool = False

    @property
    def is_film(self) -> bool:
        return self.in_place or self.format in MUXERS


@dataclass
class OutputPlan:
    """One film and its outputs: `if plan.prepare(): plan.write(segment(plan.film))`."""

    film: Path
    outputs: list[Output]
    options: OutputOptions
    _writers: "dict[Output, ChapterWriter]" = field(default_factory=dict, repr=False)

    def prepare(self) -> bool:
        """Check that the film can take chapters as asked, and say whether any output is left.

        Such faults are one film's own, so they are found here, where they stop no other film.
        """
        self.outputs = [
            output for output in self.outputs if not output.is_film or self._prepare_film(output)
        ]
        return bool(self.outputs)

    def announce(self) -> None:
        """Print what `write` would do."""
        for output in self.outputs:
            if output.in_place:
                action = "add chapters in place"
            elif output.path:
                action = f"write {output.path}"
            else:
                action = f"print {output.format}"
            print(one_line(f"{self.film}: would {action}"))

    def write(
        self,
        segmentation: Segmentation,
        thumbnails: Thumbnails | None = None,
        is_users_list: bool = False,
    ) -> None:
        """Write the scenes, or the shots of a Segmentation that has no scenes.

        Args:
            thumbnails: makes a JPEG for each shot. Without it, the review page decodes the film.
            is_users_list: the scenes were read from a list, and not detected.
        """
        if self.options.dry_run:
            self.announce()
            return
        if any(output.format == "youtube" for output in self.outputs):
            segmentation = youtube.shared_scenes(segmentation)
        rule = self.options.breaks
        breaks = pick_breaks(segmentation, rule) if rule else None
        export = Export(segmentation, breaks, None, thumbnails)

        for output in self.outputs:
            if output.in_place and not self._may_change_film(export, is_users_list):
                continue
            if output.is_film:
                self._write_film(output, export)
            else:
                self._write_text(output, export)
            if output.path:
                log.info(f"Wrote {output.path}")

    def _write_film(self, output: Output, export: Export) -> None:
        if output.path and not output.in_place:
            files.check_output(output.path, self.options.force)  # It may have appeared since.
        self._writers.pop(output).write(export.chapters, self.options.keep_times)

    def _write_text(self, output: Output, export: Export) -> None:
        module = importlib.import_module(f"scenecol.formats.{TEXT_FORMATS[output.format]}")
        text = module.render(replace(export, destination=output.path))
        if output.path is None:
            print(text, end="", flush=True)
            return
        data = text.encode(errors="replace")
        path = files.real_path(output.path)
        # The file may have appeared since it was planned. If a crashed try wrote it, that is fine.
        may_replace = self.options.force or (path.is_file() and path.read_bytes() == data)
        files.check_output(output.path, may_replace)
        files.write_bytes(path, data)

    def _prepare_film(self, output: Output) -> bool:
        """Make the writer of a film with chapters, unless the film is to be skipped."""
        from scenecol.media.chapters import has_chapters
        from scenecol.media.write.chapters import ChapterWriter

        if not self.options.replace_chapters and has_chapters(self.film):
            log.warning(
                f"{self.film}: has chapters already, so it is skipped. "
                "Give --replace-chapters to replace them."
            )
            return False
        if output.format not in MUXERS:
            raise OutputError(
                f"{self.film}: this kind of file holds no chapters. "
                "Write a copy with -o '{dir}/{name}.mkv'."
            )
        assert output.path
        files.check_writable(output.path)
        writer = ChapterWriter(self.film, output.path, MUXERS[output.format])
        if not self.options.dry_run:
            writer.refuse_if_damaged()
            self._writers[output] = writer
        return True

    def _may_change_film(self, export: Export, is_users_list: bool) -> bool:
        from scenecol.media.chapters import has_chapters
        from scenecol.media.write.chapters import damaged_error

        if export.segmentation.warnings and not is_users_list:  # Only decoding shows some damage.
            raise damaged_error(self.film)
        # One chapter is of no use, unless the user has listed it to replace the film's own.
        if len(export.chapters) > 1 or (is_users_list and has_chapters(self.film)):
            return True
        log.warning(f"{self.film}: would get only one chapter, so it is left as it is.")
        return False
