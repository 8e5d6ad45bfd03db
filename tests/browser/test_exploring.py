from playwright.sync_api import expect
from support import SCENES, save_scene, true_boxes

from boxhound import Project


def test_search_three_ways_and_label_an_image_that_had_no_windows(page, serve, project, scenes, tmp_path):
    seed = next(seed for seed in range(SCENES, 99) if len(true_boxes(f"{seed + 1}.jpg")))
    truth = save_scene(seed, new := tmp_path / "<b>new.jpg")
    project.add(new, encode="promising")
    page.goto(serve("serve", "-p", project.folder).url)
    page.get_by_role("link", name="Explore").click()
    cards, names = page.locator(".card"), page.locator(".card .caption :first-child")
    expect(cards).to_have_count(SCENES + 1)

    page.get_by_label("Words").fill("a ladybug")
    page.keyboard.press("Enter")
    expect(page.locator(".card rect")).to_have_count(SCENES + 1)
    assert len(true_boxes(names.first.inner_text().replace("<b>new", str(seed + 1))))

    page.locator("input[type=file]").set_input_files(scenes / "scene-009.jpg")
    expect(page.locator(".asked h2")).to_have_text("scene-009.jpg")
    expect(names.first).to_have_text("scene-009.jpg")
    cards.filter(has_text="<b>new.jpg").get_by_text("More like this").click()
    expect(names.first).to_have_text("<b>new.jpg")

    place = page.locator(".boxable").bounding_box()
    corners = truth.xyxy[0].reshape(2, 2) * place["width"] / 640 + (place["x"], place["y"])
    page.mouse.move(*corners[0])
    page.mouse.down()
    page.mouse.move(*corners[1])
    page.mouse.up()
    expect(page.locator(".asked h2")).to_have_text("This box in <b>new.jpg")
    expect(page.locator(".card rect")).to_have_count(SCENES + 1)

    cards.filter(has_text="<b>new.jpg").get_by_text("Label it").click()
    expect(page.locator(".box.suggested").first).to_be_visible()
    page.keyboard.press("Enter")
    expect(cards.filter(has_text="Labelled")).to_contain_text("<b>new.jpg")
    expect(page.locator(".asked h2")).to_have_text("This box in <b>new.jpg")
    with Project(project.folder) as again:
        assert len(again.labels(new).boxes) and again.store.answers.picked() == {SCENES + 1}
