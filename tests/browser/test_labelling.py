import numpy as np
import pytest
from playwright.sync_api import expect
from support import eventually, true_boxes

from boxhound.boxes import iou

from .stage import drag, name, press, saved, spot


def test_the_answer_keys(site, page, project):
    suggested = page.locator(".box.suggested").count()
    accepted, empty, skipped = (press(page, key) for key in ("Enter", "n", "s"))
    assert len(saved(page, project, accepted).boxes) == suggested > 0
    assert saved(page, project, empty).complete("ladybug") and not len(saved(page, project, empty).boxes)
    assert not saved(page, project, skipped).answered
    expect(page.locator("#count")).to_contain_text("2 of")

    waiting = press(page, "z")
    assert name(page) == skipped
    press(page, "z")
    assert name(page) == empty and page.locator(".box.suggested").count() > 0
    assert not saved(page, project, empty).answered

    press(page, "b")
    assert name(page) == accepted and page.locator(".box").count() == suggested
    page.keyboard.press("]")
    page.keyboard.press("Delete")
    assert [press(page, key) for key in ("Enter", "s", "s")] == [accepted, empty, skipped]
    assert name(page) == waiting and len(saved(page, project, accepted).boxes) == suggested - 1


def test_a_held_key_answers_once(site, page, project):
    first = name(page)
    for _ in range(4):
        page.keyboard.down("Enter")
    saved(page, project, first)
    assert project.status()["answers"] == 1


def test_draw_move_resize_flag_and_undo(site, page, project):
    page.keyboard.press("c")
    drag(page, (200, 150), (100, 50))
    drag(page, (150, 100), (170, 130))
    drag(page, (220, 180), (300, 260))
    for key in ("t", "u", "ArrowRight", "m"):
        page.keyboard.press(key)
    page.keyboard.down("Shift")
    drag(page, (150, 100), (200, 200))
    page.keyboard.up("Shift")
    expect(page.locator(".box")).to_have_count(2)
    page.keyboard.press("Control+z")
    labels = saved(page, project, press(page, "Enter"))
    assert labels.boxes.xyxy.tolist() == [pytest.approx([121, 80, 301, 260], abs=1.5)]
    assert labels.boxes.flags.tolist() == [[True, True, False]] and labels.crowded == {"ladybug"}


def test_a_click_takes_the_object(site, page, project):
    page.keyboard.press("c")
    wanted = true_boxes(name(page))[0].xyxy
    page.mouse.click(*spot(page, *wanted.reshape(2, 2).mean(axis=0)))
    expect(page.locator(".box")).to_have_count(1)
    assert iou(saved(page, project, press(page, "Enter")).boxes.xyxy, wanted) > 0.6


def test_extreme_points_while_zoomed_and_panned(site, page, project):
    page.keyboard.press("c")
    before = page.locator(".frame img").bounding_box()
    page.mouse.move(*spot(page, 320, 240))
    page.mouse.wheel(0, -150)
    eventually(lambda: page.locator(".frame img").bounding_box()["width"] > 1.3 * before["width"])
    middle = spot(page, 320, 240)
    page.keyboard.down(" ")
    drag(page, (320, 240), (350, 240))
    page.keyboard.up(" ")
    assert spot(page, 320, 240)[0] > middle[0] + 30
    page.keyboard.press("e")
    for point in ((300, 200), (380, 240), (310, 290), (260, 230)):
        page.mouse.click(*spot(page, *point))
    assert np.allclose(saved(page, project, press(page, "Enter")).boxes.xyxy, [[260, 200, 380, 290]], atol=1.5)


def test_class_keys_and_none_keeps_earlier_classes(project, truth, serve, page):
    project.import_labels(truth)
    project.classes.add("<img src=x onerror=alert(1)>", "a berry")
    page.goto(serve("serve", "-p", project.folder).url)
    expect(page.locator(".prompt strong")).to_have_text("Box every <img src=x onerror=alert(1)>")
    left = press(page, "n")
    assert len(saved(page, project, left).answered) == 2 and saved(page, project, left).boxes == true_boxes(left)
    for key in ("c", "2", "d"):
        page.keyboard.press(key)
    drag(page, (10, 10), (60, 60))
    assert saved(page, project, press(page, "Enter")).boxes.labels[-1].startswith("<img")


def test_touch(site, page, project):
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_text("Clear suggestions").tap()
    screen = page.context.new_cdp_session(page)

    def touch(*frames):
        for kind, points in zip(
            ["touchStart", *["touchMove"] * (len(frames) - 1), "touchEnd"], [*frames, []], strict=True
        ):
            fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    touch(*([spot(page, x, y)] for x, y in ((100, 100), (200, 200), (300, 250))))
    expect(page.locator(".box")).to_have_count(1)
    width = page.locator(".frame img").bounding_box()["width"]
    touch(*([spot(page, 450 - gap, 350), spot(page, 450 + gap, 350)] for gap in (40, 60, 80)))
    eventually(lambda: page.locator(".frame img").bounding_box()["width"] > 1.5 * width)
    image = name(page)
    page.locator("#accept").tap()
    assert np.allclose(saved(page, project, image).boxes.xyxy, [[100, 100, 300, 250]], atol=3)


def test_answers_wait_for_a_server_that_is_away(site, page, project, serve):
    site.kill()
    first, second = press(page, "Enter"), press(page, "n")  # the next images were preloaded
    expect(page.locator("#banner")).to_contain_text("The server is away. Trying again. Kept here, to be sent again: 2")
    assert project.status()["answers"] == 0
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("about:blank")  # they outlive the page too
    page.goto(serve("serve", "-p", project.folder, port=site.port).url)
    expect(page.locator("#count")).to_contain_text("2 of")
    assert len(saved(page, project, first).boxes) and saved(page, project, second).answered
    assert name(page) not in (first, second)


def test_a_lost_reply_is_sent_again_and_counts_once(site, page, project):
    page.route("**/api/answers", lambda route: (route.fetch(), route.abort()), times=2)
    assert saved(page, project, press(page, "Enter")).answered
    assert project.status()["answers"] == 1
    expect(page.locator("#banner")).to_be_hidden()


def test_every_image_is_asked_once_even_in_a_rush(site, page, project):
    seen = [press(page, "s")]
    while True:
        page.locator(".frame img").or_(page.get_by_text("No images are left")).wait_for()
        if not page.locator(".frame img").count():
            break
        seen.append(name(page))
        page.keyboard.press("Enter")
    assert len(seen) == len(set(seen)) == project.status()["images"]
    page.get_by_text("Revisit 1 skipped image").click()
    expect(page.locator("#image-name")).to_have_text(seen[0])


def test_classic_features_ask_for_the_first_boxes_and_then_suggest(page, serve, classic, shapes):
    page.goto(serve("serve", "-p", classic.folder).url)
    expect(page.locator(".hint")).to_contain_text("first few boxes")
    assert not page.locator(".box").count()
    classic.simulate(shapes / "pool.json", 12, batch=12)

    def suggested():
        page.reload()
        page.wait_for_selector(".frame img")
        return page.locator(".box.suggested").count()

    eventually(suggested)
    expect(page.locator(".hint")).to_contain_text("Dashed boxes")
    image = shapes / "pool" / press(page, "Enter")
    eventually(lambda: len(classic.labels(image).boxes))
