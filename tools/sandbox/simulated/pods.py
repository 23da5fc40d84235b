"""What a kubelet would report of a pod, step by step, though nothing runs.

- An init container succeeds at once. Its environment can ask otherwise: STEP_SECONDS, STEP_EXIT_CODE and
  STEP_MESSAGE (the termination message). One that fails is retried for ever, or ends its pod if the
  restart policy is Never.
- An image with "missing" in its name is never pulled.
- The agent's reboot interrupt reboots the node, once for each SKYHOOK_RESOURCE_ID, as the agent does.
- The containers of a visit behave as init containers do, each once those that it waits for are done. Unlike
  real ones they never overlap, and they do not hear that their visit has been closed.
- Other main containers run for ever, but for a Job's, which succeed at once.
- A pod's deadline is enforced only while one of those runs.
"""

import base64
import json
import math
import uuid
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from tools.common import Json
from tools.sandbox.simulated.nodes import condition, timestamp

_COMMAND_RESULT = json.dumps({"outcome": "Succeeded", "exitCode": 0, "output": "simulated\n"})
_OUT_OF_TIME = "it ran out of time: mend the package, or raise its stageTimeout"


@dataclass
class Report:
    status: Json


@dataclass
class Pause:
    seconds: float


@dataclass
class Reboot:
    """Answered by setting `happened`, which stays false if this request has had its reboot before."""

    request: str
    happened: bool = False


Step = Report | Pause | Reboot


def _part(container: Json) -> Json:
    """Empty unless it is a part of a visit."""
    match container.get("args"):
        case ["visit", _, _, order]:
            return dict(json.loads(order))
    return {}


def _asks_for_reboot(container: Json) -> bool:
    payload = _part(container).get("interrupt")
    match container.get("args"):
        case ["interrupt", _, _, data]:
            payload = data
    return payload is not None and json.loads(base64.b64decode(payload))["type"] == "node_restart"


def _running() -> Json:
    return {"running": {"startedAt": timestamp()}}


def _terminated(code: int, reason: str, message: str = "") -> Json:
    times = {"startedAt": timestamp(), "finishedAt": timestamp()}
    return {"terminated": {"exitCode": code, "reason": reason, "message": message, **times}}


def is_owned_by(kind: str, pod: Json) -> bool:
    return any(owner["kind"] == kind for owner in pod["metadata"].get("ownerReferences", []))


class PodLife:
    """Iterate over it for the pod's steps."""

    def __init__(self, pod: Json, answers_commands: bool = False) -> None:
        self._answers_commands = answers_commands
        self._ends = is_owned_by("Job", pod)
        self._retries = pod["spec"].get("restartPolicy") != "Never"
        self._seconds_left = float(pod["spec"].get("activeDeadlineSeconds", "inf"))
        self._init: list[Json] = pod["spec"].get("initContainers", [])
        self._main: list[Json] = pod["spec"]["containers"]
        self._is_visit = any(map(_part, self._main))
        self._at_work = "Running" if self._is_visit else "Pending"
        self._statuses: dict[str, Json] = {
            container["name"]: {
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "ready": False,
                "restartCount": 0,
                "state": {"waiting": {"reason": "PodInitializing"}},
            }
            for container in self._init + self._main
        }

    def __iter__(self) -> Iterator[Step]:
        if self._is_visit:
            yield from self._visit()
            return
        for container in self._init + self._main:
            status = self._statuses[container["name"]]
            if self._lacks_image(container):
                yield self._report("Pending")
                return
            if container in self._init:
                if not (yield from self._run(container, status)):
                    return
            elif self._answers_commands and container["name"] == "command":
                status["state"] = _terminated(0, "Completed", _COMMAND_RESULT)
                self._ends = True
            elif self._ends:
                status["state"] = _terminated(0, "Completed")
            else:
                status.update(state=_running(), ready=True, started=True, containerID=f"sim://{uuid.uuid4()}")
        yield self._report("Succeeded" if self._ends else "Running")

    def _lacks_image(self, container: Json) -> bool:
        if "missing" not in container["image"]:
            return False
        message = f'Back-off pulling image "{container["image"]}": ErrImagePull: not found'
        waiting = {"reason": "ImagePullBackOff", "message": message}
        self._statuses[container["name"]]["state"] = {"waiting": waiting}
        return True

    def _visit(self) -> Iterator[Step]:
        for status in self._statuses.values():
            status["state"] = _running()
        if [container for container in self._main if self._lacks_image(container)]:
            yield self._report("Pending")
            return
        for container in sorted(self._main, key=lambda each: bool(_part(each))):
            status = self._statuses[container["name"]]
            if _part(container).get("task", "validate").startswith("validate"):
                status["state"] = _terminated(0, "Completed", "done")
            elif not (yield from self._run(container, status)):
                return
        yield self._report("Succeeded")

    def _fail(self, **more: str) -> Report:
        for status in self._statuses.values():
            if "running" in status["state"]:
                status["state"] = _terminated(0, "Completed", "not begun")
        return self._report("Failed", **more)

    def _run(self, container: Json, status: Json) -> Generator[Step, None, bool]:
        """Returns whether it succeeded."""
        env = {variable["name"]: variable.get("value", "") for variable in container.get("env", [])}
        if _asks_for_reboot(container):
            yield from self._reboot(status, env["SKYHOOK_RESOURCE_ID"])
        if seconds := float(env.get("STEP_SECONDS", 0)):
            status["state"] = _running()
            yield self._report(self._at_work)
            limit = _part(container).get("timeoutSeconds", math.inf)
            yield Pause(min(seconds, limit, self._seconds_left))
            self._seconds_left -= min(seconds, limit)
            if seconds > limit:
                env.update(STEP_EXIT_CODE="1", STEP_MESSAGE=_OUT_OF_TIME)
        if self._seconds_left < 0:
            status["state"] = _terminated(137, "Error")
            yield self._fail(reason="DeadlineExceeded")
            return False
        if code := int(env.get("STEP_EXIT_CODE", 0)):
            status["state"] = _terminated(code, "Error", env.get("STEP_MESSAGE", ""))
            yield from (self._crash_loop(status, status["state"]) if self._retries else [self._fail()])
            return False
        status.update(state=_terminated(0, "Completed", "done" if self._is_visit else ""), ready=True)
        return True

    def _reboot(self, status: Json, request: str) -> Iterator[Step]:
        status["state"] = _running()
        yield self._report(self._at_work)
        yield (reboot := Reboot(request))
        if reboot.happened:
            # How containerd accounts for a container that it finds dead at start-up.
            status["state"] = _terminated(255, "Unknown")
            yield self._report(self._at_work)
            yield Pause(0.2)
            status.update(lastState=status["state"], restartCount=1)

    def _crash_loop(self, status: Json, ended: Json) -> Iterator[Step]:
        while True:
            status["state"] = ended
            yield self._report(self._at_work)
            yield Pause(0.5)
            if status["restartCount"]:
                status.update(state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=ended)
                yield self._report(self._at_work)
                yield Pause(min(5 * 2 ** status["restartCount"], 300))
            status.update(lastState=ended, restartCount=status["restartCount"] + 1)

    def _report(self, phase: str, **more: str) -> Report:
        return Report(
            {
                "phase": phase,
                **more,
                "conditions": [condition("Ready", phase == "Running" and not self._is_visit)],
                "initContainerStatuses": [self._statuses[container["name"]] for container in self._init],
                "containerStatuses": [self._statuses[container["name"]] for container in self._main],
            }
        )
