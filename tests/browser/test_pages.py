import base64
import zipfile

from playwright.sync_api import expect
from support import SCENES, save_scene, true_boxes

from boxhound import Boxes, Project

from .stage import drag, name, saved

DROP = """([zone, name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (each) => each.charCodeAt(0))], name));
    document.querySelector(zone).dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def drop(page, path):
    page.wait_for_selector(".drop")
    page.evaluate(DROP, [".drop", path.name, base64.b64encode(path.read_bytes()).decode()])


def test_start_with_a_folder_and_a_dropped_image(page, serve, tmp_path):
    for seed, path in enumerate(("photos/inner/a.jpg", "photos/inner/b.jpg", "dropped.jpg")):
        save_scene(seed, tmp_path / path)
    page.goto(serve("learn", "-p", tmp_path / "p").url)
    page.get_by_label("What should it find?").fill("NG3: a ladybug, berry")
    page.get_by_label("Folder").fill(str(tmp_path / "nowhere"))
    page.get_by_text("Start labelling").click()
    expect(page.locator(".problem")).to_contain_text("There is no folder")

    page.get_by_label("Folder").fill(str(tmp_path / "photos"))
    page.get_by_text("Browse").click()
    page.get_by_role("button", name="inner").click()
    expect(page.get_by_role("dialog")).to_contain_text("2 images here")
    page.get_by_text("Use this folder").click()
    drop(page, tmp_path / "dropped.jpg")
    page.get_by_text("Start labelling").click()
    expect(page.locator("#count")).to_have_text("0 of 3 labelled")
    expect(page.locator(".box.suggested").first).to_be_visible()
    with Project(tmp_path / "p") as project:
        assert [(each.name, each.description) for each in project.classes.all()] == [
            ("NG3", "a ladybug"),
            ("berry", ""),
        ]


def test_a_folder_of_unreadable_files_is_explained(page, serve, tmp_path):
    (tmp_path / "a.jpg").write_text("not an image")
    page.goto(serve("learn", "cat", "--images", tmp_path, "-p", tmp_path / "p").url)
    expect(page.locator(".problem")).to_contain_text("a.jpg: it is not an image")


def test_start_with_the_practice_scenes(page, serve, tmp_path):
    page.goto(serve("learn", "-p", tmp_path).url)
    page.get_by_text("Take the practice scenes").click()
    expect(page.locator(".box.suggested").first).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_contain_text("1 of")


def test_review_puts_a_mistake_first_and_corrects_it(site, page, project, truth, scenes):
    project.import_labels(truth)
    wrong = next(path for path in sorted(scenes.glob("*.jpg")) if len(true_boxes(path)) == 1)
    project.label(wrong, Boxes())
    page.get_by_role("link", name="Review").click()
    expect(page.locator(".card")).to_have_count(SCENES)
    expect(page.locator(".card").first).to_contain_text("Perhaps a missed ladybug")
    page.locator(".card").first.click()
    assert name(page) == wrong.name
    drag(page, *true_boxes(wrong).xyxy.reshape(2, 2))
    page.keyboard.press("Enter")
    expect(page.locator(".card", has_text=wrong.name)).to_contain_text("1 box")
    assert len(saved(page, project, wrong.name).boxes) == 1


def test_progress_try_and_export(site, page, project, truth, tmp_path):
    page.get_by_role("link", name="Progress").click()
    expect(page.locator(".verdict")).to_contain_text("Too early")
    project.import_labels(truth)
    page.reload()
    expect(page.locator(".headline")).to_contain_text("90% interval")
    assert page.locator(".chart circle").count() >= 3

    wanted = save_scene(900, tmp_path / "new.jpg")
    page.get_by_role("link", name="Try").click()
    drop(page, tmp_path / "new.jpg")
    page.get_by_label("Least score").fill("0.5")
    expect(page.locator(".figure rect")).to_have_count(len(wanted))

    page.get_by_role("link", name="Project").click()
    page.get_by_label("Format").select_option("YOLO")
    with page.expect_download() as download:
        page.get_by_text("Download images and labels").click()
    assert len(zipfile.ZipFile(download.value.path()).namelist()) == 2 * SCENES + 2
    assert download.value.suggested_filename == "boxhound-yolo.zip"


def test_classes_change_from_the_page(site, page, project):
    page.get_by_role("link", name="Project").click()
    page.get_by_label("New class").fill("berry")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name")).to_have_count(2)
    page.get_by_label("Name").first.fill("beetle")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Label").click()
    expect(page.locator(".prompt strong")).to_have_text("Box every beetle and berry")
    page.get_by_role("link", name="Project").click()
    page.get_by_text("Merge…").last.click()
    page.get_by_text("Into “beetle”").click()
    expect(page.get_by_label("Name")).to_have_count(1)
    assert project.classes.names() == ["beetle"]
    page.get_by_text("Aim…").click()
    page.get_by_label("Aim at").select_option("recall")
    page.get_by_label("Percent").fill("95")
    page.get_by_text("Set aim").click()
    expect(page.get_by_text("Recall 95%…")).to_be_visible()
    assert (project.classes.get("beetle").measure, project.classes.get("beetle").target) == ("recall", 0.95)
