from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, package, skyhook


def driver(**fields):
    return skyhook(
        "driver", {"driver": package(interrupt=REBOOT, **fields)}, interruptionBudget=ONE_AT_A_TIME
    )


def test_a_failing_step_is_shown_and_stops_at_the_budget_until_it_is_corrected(admin):
    message = "step build-module exited 3\nno headers for this kernel"

    admin.apply(driver(env={"STEP_EXIT_CODE": 3, "STEP_MESSAGE": message}))
    admin.wait_until_told("driver", "build-module", "exited 3", "no headers for this kernel")

    assert admin.status("driver")["status"] == "erroring"
    assert len(admin.history.cordons) == 1
    assert not any(admin.reboots().values())

    admin.apply(driver())
    admin.wait_until_complete("driver")

    assert admin.reboots() == dict.fromkeys(ALL_NODES, 1)
    assert admin.history.most_cordoned == 1


def test_an_image_that_cannot_be_pulled_is_named_until_it_is_corrected(admin):
    admin.apply(driver(image="example.test/missing"))
    admin.wait_until_told("driver", "example.test/missing:1.0.0")

    admin.apply(driver())
    admin.wait_until_complete("driver")

    assert "ImagePullFailed" not in [condition["type"] for condition in admin.status("driver")["conditions"]]


def test_a_drain_names_the_disruption_budget_that_holds_it_and_goes_on_when_that_allows(admin):
    admin.require_ready_pods(3)

    admin.apply(driver())
    admin.wait_until_told("driver", r"default/web-\w+", r"(?i)disruption ?budget \W?(default/)?web\b")

    assert admin.history.fewest_ready == 3
    assert not admin.history.interrupt_pods

    admin.require_ready_pods(2)
    admin.wait_until_complete("driver")

    admin.assert_rebooted_one_at_a_time()
