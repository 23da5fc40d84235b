from tools.nodewright_crds import definitions


def test_the_definitions_are_those_that_the_tool_would_write():
    for path, text in definitions().items():
        assert path.read_text() == text, "run python3 -m tools.nodewright_crds"
