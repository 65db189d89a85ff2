"""Remake scenecol/assets/wordnet from WordNet 3.0, as Debian's `wordnet-base` installs it.

Usage: python scripts/wordnet_table.py [FOLDER]
"""

import sys
from collections import Counter
from pathlib import Path

from timm.data import ImageNetInfo

NOUNS = Path("/usr/share/wordnet/data.noun")
ASSETS = Path(__file__).parent.parent / "scenecol" / "assets" / "wordnet"
# Terms such as "entity" and "artifact" are above more classes than this, and tell nothing.
MAX_CLASSES = 500


def read_nouns() -> tuple[dict[str, list[str]], dict[str, list[str]], list[str]]:
    """Each synset's words and parents, and the lines of the notice that heads the file."""
    words, parents, notice = {}, {}, []
    for line in NOUNS.read_text().splitlines():
        if line.startswith(" "):
            notice.append(line.strip().partition(" ")[2].strip())
            continue
        offset, _, _, count, *fields = line.partition(" | ")[0].split()
        words[f"n{offset}"] = [word.replace("_", " ") for word in fields[: 2 * int(count, 16) : 2]]
        parents[f"n{offset}"] = [
            f"n{fields[at + 1]}" for at, symbol in enumerate(fields) if symbol in ("@", "@i")
        ]
    return words, parents, notice


def main(folder: Path) -> None:
    words, parents, notice = read_nouns()

    def lineage(synset: str) -> dict[str, None]:
        return {synset: None} | {above: None for up in parents[synset] for above in lineage(up)}

    imagenet = ImageNetInfo("imagenet-1k")
    classes = imagenet.label_names()
    reach = Counter(above for synset in classes for above in lineage(synset))
    rows = ["synset\ttag\tgrandparent\tsynonyms and broader terms"]
    for synset in classes:
        if words[synset][0] not in imagenet.label_name_to_description(synset):
            sys.exit(f"{NOUNS}: {synset} is not ImageNet's class. Install WordNet 3.0.")
        # Of several parents, the first is WordNet's main one.
        grandparent = words[parents[parents[synset][0]][0]][0]
        broader = [words[up][0] for up in lineage(synset) if reach[up] <= MAX_CLASSES]
        terms = ";".join(dict.fromkeys(words[synset][1:] + broader[1:]))
        rows.append("\t".join([synset, words[synset][0], grandparent, terms]))
    (folder / "imagenet.tsv").write_text("\n".join(rows) + "\n", "utf-8", newline="\n")
    (folder / "LICENSE").write_text("\n".join(notice) + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ASSETS)
