"""Adds to the site what is not in docs/, and adapts pages that are written to be read as files."""

import re
import subprocess
import tempfile
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]

# The files at the top of the repository, with their names in the site.
TOP_FILES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "CITATION.cff": "CITATION.cff",
    "LICENSE": "LICENSE.txt",
}


def cpp_reference() -> dict[str, bytes]:
    """Doxygen's pages, by their paths in the site."""
    with tempfile.TemporaryDirectory() as folder:
        settings = (ROOT / "scripts/site/Doxyfile").read_text() + f'OUTPUT_DIRECTORY = "{folder}"\n'
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=ROOT, check=True)
        pages = Path(folder, "html")
        return {
            f"cpp-reference/{path.relative_to(pages)}": path.read_bytes()
            for path in pages.rglob("*")
            if path.is_file()
        }


def on_files(files: Files, config: MkDocsConfig) -> Files:
    sources = {name: ROOT / source for source, name in TOP_FILES.items()}
    sources["manual.css"] = ROOT / "scripts/site/manual.css"
    for name, path in sources.items():
        files.append(File.generated(config, name, abs_src_path=str(path)))
    for name, content in cpp_reference().items():
        files.append(File.generated(config, name, content=content))
    return files


def link_in_site(link: re.Match[str]) -> str:
    path = link[1].removeprefix("../").removeprefix("docs/")
    return "](" + TOP_FILES.get(path, path)


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = re.sub(r"\]\(([^)#]+)", link_in_site, markdown)
    # This mark on a block of code is for tests/installed/test_docs.py.
    markdown = re.sub(r"(?m)^(```\w+) needs=\S+", r"\1", markdown)
    # In a table's code, GitHub needs a backslash before a bar, and MkDocs would show it.
    return re.sub(r"(?m)^\|.*", lambda row: row[0].replace(r"\|", "|"), markdown)
