from fake_services import Photo
from fake_web import encoded
from playwright.sync_api import expect
from support import eventually, save_scene, scene_of, true_boxes

from boxhound import Project
from boxhound.boxes import iou

from .stage import drag, name, press

TITLE = '<img src=x onerror="throw 1"> & <b>bold</b>'


def test_from_a_typed_name_through_a_crawl_to_a_trained_detector(page, serve, web, wordnet, tmp_path):
    photos = [Photo(f"scene-{n}", title=TITLE, author=TITLE) for n in range(1, 15)]
    web.photos = lambda source, words: photos if (source, words) == ("commons", "ladybug") else []
    web.image = lambda key: encoded(scene_of(int(key.removeprefix("scene-")) - 1)[0])
    page.goto(serve("learn", "-p", tmp_path).url)
    page.get_by_label("What should it find?").fill("ladybug")
    page.keyboard.press("Enter")

    credit = page.locator(".credit")
    expect(credit).to_contain_text(f"{TITLE}by {TITLE}CC BY 4.0Wikimedia Commons")
    assert credit.locator("img, b").count() == 0 and "/page/scene-" in credit.locator("a").last.get_attribute("href")
    expect(page.locator("#notes")).to_contain_text("Wikimedia Commons has no more results")
    expect(page.locator("#count")).to_have_text("0 of 14 labelled")
    for _ in range(6):
        page.keyboard.press("c")
        for box in true_boxes(name(page)).xyxy:
            page.keyboard.down("Shift")
            drag(page, *box.reshape(2, 2))
            page.keyboard.up("Shift")
        press(page, "Enter")

    with Project(tmp_path) as project:
        eventually(lambda: project.status()["labelled"] == 6)
        wanted = save_scene(900, tmp_path / "new.jpg")
        found = project.detector().detect(tmp_path / "new.jpg", 0)[: len(wanted)]
        assert project.status()["by_class"]["ladybug"]["boxes"] > 0
    assert (iou(wanted.xyxy, found.xyxy).max(axis=1) > 0.5).all()


def test_a_sense_is_picked_by_its_definition_and_more_is_fetched(page, serve, web, wordnet, tmp_path):
    web.photos = lambda source, words: [Photo(f"{source}-{words}-{n}") for n in range(40)]
    page.goto(serve("learn", "crane", "--count", 4, "-p", tmp_path).url)
    page.get_by_text("Pick the meaning").click()
    page.get_by_role("button", name="large long-necked wading bird").click()
    expect(page.locator("#notes")).to_be_empty()
    expect(page.locator("#count")).to_have_text("0 of 4 labelled")
    page.get_by_role("link", name="Project").click()
    page.get_by_label("Images to fetch").fill("16")
    page.get_by_text("Fetch images").click()
    expect(page.locator(".page")).to_contain_text("20 added")
    expect(page.locator(".page")).to_contain_text("bird")


def test_no_network_is_explained_on_the_start_page(page, serve, tmp_path):
    page.goto(serve("learn", "--allow-private-hosts", "-p", tmp_path).url)
    page.get_by_label("What should it find?").fill("fox")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("Could not reach Openverse")
