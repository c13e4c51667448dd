"""Draw the pictures of plots.md and jobs.md, by running the very code that they show."""

import doctest
import re
from pathlib import Path

import matplotlib as mpl
from gallery import IMAGES, STYLE, save


def draw_page(folder, name):
    """Each picture is the page's ``figure`` as it stands where the picture is linked."""
    page = (IMAGES.parent / name).read_text(encoding="utf-8")
    parts, names = re.split(r"!\[.*\]\(images/(\w+\.png)\)", page), {}
    with mpl.rc_context(STYLE):
        for text, picture in zip(parts[::2], parts[1::2], strict=False):
            for example in doctest.DocTestParser().get_examples(text):
                exec(example.source, names)
            save(names["figure"], Path(folder) / picture)


if __name__ == "__main__":
    for each in ("plots.md", "jobs.md"):
        draw_page(IMAGES, each)
