from tools.sandbox.api import ATTACHMENTS, NODES
from tools.sandbox.disks.storage import CLAIMS


def leftovers(storage):
    """Whatever bears a mark of the standby feature."""
    return [
        item["metadata"]["name"]
        for path in (ATTACHMENTS, NODES, CLAIMS)
        for item in storage.api.items(path)
        if any(
            "standby" in key
            for field in ("labels", "annotations", "finalizers")
            for key in item["metadata"].get(field, ())
        )
    ]
