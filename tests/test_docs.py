"""The docs' examples, run against blogs on loopback."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from homes import using_home
from sites import human_articles, llm_articles

from sitelens.core.cli import main

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.M | re.S)


def commands(path):
    """The arguments of each call of Sitelens, up to any redirection."""
    lines = "".join(examples(path, "sh")).replace("\\\n", " ").splitlines()
    calls = (re.match(r"(?:sitelens|\./run)(?! test)( [^>|&]*|$)", line) for line in lines)
    return [shlex.split(call[1], comments=True) for call in calls if call]


def on_loopback(text, first, second):
    return re.sub(
        r"(https://)?example\.(com|org)", lambda m: (first, second)[m[2] == "org"].url, text
    )


def test_the_python_examples_run_with_the_real_models(real_scans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(real_scans.home, tmp_path / "home")
    names = {}
    with using_home(tmp_path / "home"):
        for code in examples(ROOT / "docs" / "api.md", "python"):
            exec(on_loopback(code, real_scans.llm, real_scans.human), names)
    assert [scan.verdict for scan in names["scans"]] == ["llm_dominant", "no_llm_signal"]
    assert set(names["pages"].label.dropna()) == {"human"}
    assert names["check"].scores
    assert names["check"].language == "en"
    assert "127.0.0.1" in Path("rules.txt").read_text()


@pytest.mark.parametrize("name", ["README.md", "docs/commands.md"])
def test_the_commands_of_the_readme_and_the_manual_run(name, home, blog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    llm, human, archive = blog(llm_articles(8)), blog(human_articles(8)), blog([])
    monkeypatch.setenv("SITELENS_WAYBACK_URL", archive.url)
    Path("backlinks.csv").write_text(f"Source url,Links\n{llm.url},3\n{human.url},1\n")
    runs = [arguments for arguments in commands(ROOT / name) if arguments]
    assert runs
    for arguments in runs:
        done = CliRunner().invoke(main, [on_loopback(each, llm, human) for each in arguments])
        assert done.exit_code == 0, (arguments, done.output)
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).stat().st_size


def test_every_command_in_any_doc_has_only_options_that_exist():
    calls = [arguments for path in DOCS for arguments in commands(path) if arguments]
    assert len(calls) > 15
    for first, *rest in calls:
        command, given = (main, [first, *rest]) if first[0] == "-" else (main.commands[first], rest)
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in given if word.startswith("-")} <= {*known, "--help"}, first
