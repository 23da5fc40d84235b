"""`package init` and `package validate`."""

import json

import pytest

from tools.images import EXAMPLES


def edit(path, old, new):
    """Returns the line of the change."""
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    return text[: text.index(old)].count("\n") + 1


def places(result):
    return [line.split(": ")[:3] for line in result.stdout.splitlines()[:-1]]


def test_a_new_package_and_the_examples_have_no_findings(refit, package):
    assert refit("validate", "tuning").stdout == "tuning 1.0.0 is valid\n"
    for example in EXAMPLES.glob("*/package"):
        assert json.loads(refit("validate", example, "-o", "json").stdout) == {"valid": True, "findings": []}


def test_init_overwrites_nothing_and_needs_a_name_that_a_skyhook_can_use(refit, package, tmp_path):
    (package / "config.json").write_text("mine")
    assert "is there already" in refit("init", "tuning").stderr
    assert (package / "config.json").read_text() == "mine"

    assert "--name" in refit("init", "My Package").stderr
    assert refit("init", "My Package", "--name=mine", "--dry-run").returncode == 0
    assert not (tmp_path / "My Package").exists()
    assert refit("init", "My Package/", "--name=mine").returncode == 0
    assert refit("validate", "My Package").stdout == "mine 1.0.0 is valid\n"


@pytest.mark.parametrize(("mark", "line_end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_every_fault_is_reported_at_its_line(refit, package, mark, line_end):
    config = package / "config.json"
    version = edit(config, '"1.0.0"', '"v1"')
    step = edit(config, '"name": "apply", "path": "steps.sh"', '"path": "absent.sh"')
    argument = edit(config, '["config"]', "[7]")
    config.write_bytes(mark + config.read_bytes().replace(b"\n", line_end))

    result = refit("validate", "tuning")

    assert result.returncode == 1
    assert places(result) == [
        [f"tuning/config.json:{version}", "error", "package_version"],
        [f"tuning/config.json:{step}", "error", "modes.apply[0].name"],
        [f"tuning/config.json:{step}", "error", "modes.apply[0].path"],
        [f"tuning/config.json:{argument}", "error", "modes.config[0].arguments[0]"],
    ]


def test_a_text_that_is_no_json_has_the_line_where_it_stops_being_so(refit, package):
    line = edit(package / "config.json", '"modes": {', '"modes": { // steps')
    assert refit("validate", "tuning").stdout.startswith(f"tuning/config.json:{line}: error: not valid JSON")


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (b"#!/bin/sh\r\ntrue\r\n", "CRLF"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte order mark"),
        (b"true\n", "no #! line"),
    ],
)
def test_a_script_that_no_node_could_start_is_a_fault(refit, package, script, complaint):
    (package / "skyhook_dir/steps.sh").write_bytes(script)
    result = refit("validate", "tuning")
    assert result.returncode == 1
    assert result.stdout.startswith("tuning/skyhook_dir/steps.sh:1: error: ")
    assert complaint in result.stdout


def test_a_root_dir_outside_the_package_is_a_fault(refit, package, tmp_path):
    (package / "root_dir").symlink_to(tmp_path / "tmp")
    assert "root_dir is a link that leads out" in refit("validate", "tuning").stdout


def test_a_folder_that_is_no_package_is_named(refit):
    assert "tmp is not a package" in refit("validate", "tmp").stderr
