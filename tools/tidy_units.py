"""Writes a compilation database for clang-tidy, with each target's unity files joined into one unit.

Most of clang-tidy's time goes to the libraries' headers, so its cost follows the units and not the lines.
"""

import collections
import json
import re
import sys
from pathlib import Path

from tools.common import Json, write

PRECOMPILED_HEADER = re.compile(r" (-Xclang )?-include(-pch)? (-Xclang )?\S*/cmake_pch\.hxx(\.pch)?")


def join_unity_files(entries: list[Json], build: Path, output: Path) -> list[Json]:
    by_target: dict[Path, list[Json]] = collections.defaultdict(list)
    units = []
    for entry in entries:
        folder = Path(entry["file"]).parent
        if folder.name == "Unity":
            by_target[folder.parent].append(entry)
        else:
            units.append(entry)
    for target, group in by_target.items():
        # From src/kube/CMakeFiles/refit_kube.dir to src/kube/refit_kube.cpp.
        unit = output / target.parent.parent.relative_to(build) / f"{target.stem}.cpp"
        write(unit, "".join(f'#include "{entry["file"]}"\n' for entry in group))
        command = group[0]["command"].replace(group[0]["file"], str(unit))
        units.append({"directory": group[0]["directory"], "command": command, "file": str(unit)})
    return units


def without_precompiled_header(entry: Json) -> Json:
    """Clang cannot read GCC's, and without one a missing include is an error."""
    return {**entry, "command": PRECOMPILED_HEADER.sub("", entry["command"])}


def main(build: Path, output: Path) -> None:
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [without_precompiled_header(entry) for entry in entries]
    write(output / "compile_commands.json", json.dumps(join_unity_files(entries, build, output)))


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
