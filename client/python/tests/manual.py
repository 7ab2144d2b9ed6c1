"""The snippets of the manual's pages."""

import re

from stack import ROOT

PAGES = ["python.md", "platforms/pipecat.md", "platforms/livekit.md"]


def sections(page: str) -> dict[str, str]:
    parts = re.split(r"^## (.*)$", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    return {"": parts[0]} | dict(zip(parts[1::2], parts[2::2], strict=True))


def snippet(page: str, heading: str) -> str:
    (code,) = re.findall(r"^```\w+\n(.*?)^```$", sections(page)[heading], flags=re.MULTILINE | re.DOTALL)
    return code


def run(page: str, heading: str, **names: object) -> dict:
    """Runs a section's snippet with the names that it leaves to the reader, and returns all of its names."""
    exec(compile(snippet(page, heading), f"{page}#{heading}", "exec"), names)
    return names
