"""Fixtures for testing pages in headless Chromium. Run the tests with scripts/test-pages."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def run():
    """run(program, *arguments, cwd=folder) runs one of ours, which must succeed."""
    programs = ROOT / os.environ.get("SNN_BUILD_DIR", "build") / "bin"

    def run_program(program, *arguments, cwd):
        command = [programs / program, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=cwd, capture_output=True, text=True, errors="replace", check=False
        )
        assert done.returncode == 0, done.stderr
        return done

    return run_program


@pytest.fixture(scope="session")
def reference():
    """reference(name) is a path in the reference data; without it the test is skipped."""
    folder = Path(os.environ.get("SNN_TEST_DATA", ROOT.parent / "shared/data"))

    def find(name):
        if not (folder / name).exists():
            assert "SNN_REQUIRE_DATA" not in os.environ, f"{folder / name} is absent"
            pytest.skip(f"{folder / name} is absent; set SNN_TEST_DATA")
        return (folder / name).resolve()

    return find


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("SNN_CHROMIUM") or shutil.which("chromium")
    assert path, "Install Chromium, or name a browser like it in SNN_CHROMIUM."
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """open_page(path) opens a file, offline. Any error, dialog or request fails the test."""
    faults = []
    context = browser.new_context(offline=True)
    context.set_default_timeout(60_000)

    def open_file(path, width=1280, height=720):
        address = Path(path).resolve().as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})

        def on_request(request):
            if request.url != address and not request.url.startswith(("data:", "blob:")):
                faults.append(f"request for {request.url}")

        def on_console(message):
            if message.type == "error":
                faults.append(f"console: {message.text}")

        def on_dialog(dialog):
            faults.append(f"dialog: {dialog.message}")
            dialog.dismiss()

        page.on("request", on_request)
        page.on("console", on_console)
        page.on("dialog", on_dialog)
        page.on("pageerror", lambda error: faults.append(f"exception: {error}"))
        page.goto(address)
        return page

    yield open_file
    context.close()
    assert faults == []
