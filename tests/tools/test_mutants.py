import os
import re
from pathlib import Path

import pytest

from tools.common import REPOSITORY, ToolError, write
from tools.mutants import CRASH, Breach, Fault, catch, plant, read_faults, read_tree, write_tree

FAULT = Fault(promise=8, old="<", new="<=")


def test_each_fault_changes_one_place_in_the_source():
    tree = read_tree(REPOSITORY)
    for name, fault in read_faults().items():
        assert plant(fault, tree) != tree, name


def test_each_promise_has_a_fault():
    rows = re.findall(r"^\| (\d+)\. ", (REPOSITORY / "docs/promises.md").read_text(), re.MULTILINE)
    assert {fault.promise for fault in read_faults().values()} == set(map(int, rows))


@pytest.mark.parametrize(
    "tree", [{"tests/a.cpp": b"<"}, {"src/a.cpp": b"< <"}, {"src/a.cpp": b"<", "src/b.cpp": b"<"}]
)
def test_a_text_that_is_missing_or_ambiguous_is_refused(tree):
    with pytest.raises(ToolError, match="must stand once"):
        plant(FAULT, {Path(name): content for name, content in tree.items()})


def test_the_copy_follows_the_source_and_leaves_equal_files_alone(tmp_path):
    kept, changed, moved = Path("src/kept.cpp"), Path("src/changed.cpp"), Path("src/moved.cpp")
    write_tree(tmp_path, {kept: b"1", changed: b"2", moved: b"3"})
    os.utime(tmp_path / kept, (0, 0))
    tree = {kept: b"1", changed: b"4", Path("src/new/moved.cpp"): b"3"}
    write_tree(tmp_path, tree)
    assert read_tree(tmp_path) == tree
    assert (tmp_path / kept).stat().st_mtime == 0


def breaks(seed, promise, rule):
    return f"echo 'seed {seed} breaks promise {promise}: {rule}: n1'"


def verdict(folder, mutant, healthy=""):
    for name, script in {"mutant": mutant, "healthy": healthy}.items():
        write(folder / name, f"#!/bin/sh\n{script}\n", 0o755)
    return catch(FAULT, folder / "mutant", folder / "healthy", range(1, 21), jobs=1)


def test_the_search_goes_on_past_a_breach_of_another_promise(tmp_path):
    mutant = f"case $1 in *=11) {breaks(12, 8, 'left')};; *) {breaks(3, 1, 'over')};; esac; exit 1"
    assert verdict(tmp_path, mutant) == Breach(12, 8, "left")


@pytest.mark.parametrize(
    ("mutant", "healthy", "complaint"),
    [
        ("", "", "survived 20 seeds"),
        (breaks(3, 1, "over"), "", "only for other reasons"),
        (breaks(3, 8, CRASH), "", "only for other reasons"),
        (breaks(3, 8, "left"), breaks(3, 8, "left"), "without the fault too"),
        ("exit 2", "", "status 2"),
    ],
)
def test_what_does_not_count_as_caught(tmp_path, mutant, healthy, complaint):
    with pytest.raises(ToolError, match=complaint):
        verdict(tmp_path, mutant, healthy)
