"""Act on the labelling page as a person would, in the image's own pixels."""

from playwright.sync_api import expect
from support import eventually


def name(page):
    return page.locator("#image-name").inner_text()


def spot(page, x, y):
    frame = page.locator(".frame img").bounding_box()
    return frame["x"] + x * frame["width"] / 640, frame["y"] + y * frame["height"] / 480


def drag(page, start, end):
    page.mouse.move(*spot(page, *start))
    page.mouse.down()
    page.mouse.move(*spot(page, *end), steps=4)
    page.mouse.up()


def press(page, key):
    """Press a key that leaves the image, and return the name of the image left."""
    left = name(page)
    page.keyboard.press(key)
    expect(page.locator("#image-name")).not_to_have_text(left)
    return left


def saved(page, project, image):
    """The image's labels, once the page has nothing left to send."""
    eventually(lambda: page.evaluate("localStorage.length") == 0)
    return project.labels(project.folder / "boxhound-images/practice" / image)
