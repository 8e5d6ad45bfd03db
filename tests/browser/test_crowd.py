import csv
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support import eventually, true_boxes

from .stage import drag

NAME = "=<b>Ann</b>"


def in_hand(project):
    """The images of the one task that is out. The page itself is not told."""
    (task,) = project.store.tasks.leased()
    return [each.image.name for each in task.showings]


def box_truly(page, project, done):
    expect(page.locator("#status")).to_contain_text(re.compile(f"^{done} "))
    page.wait_for_selector("main > :not([inert]) .frame img")
    eventually(lambda: project.store.tasks.leased()[0].token in page.locator(".frame img").get_attribute("src"))
    page.keyboard.press("c")
    page.keyboard.down("Shift")
    for box in true_boxes(in_hand(project)[0]).xyxy:
        drag(page, *box.reshape(2, 2))
    page.keyboard.up("Shift")
    page.keyboard.press("Enter")


def enter(page, link, name):
    page.goto(link)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Start").click()


def test_a_prolific_study_from_the_link_to_the_payment_report(page, wordnet, share, project, scenes):
    for path in sorted(scenes.glob("*.jpg"))[:6]:
        project.label(path, true_boxes(path))
    site = share("--price", "0.05")
    page.goto(site.page)
    page.get_by_role("link", name="Crowd").click()
    page.get_by_label("Tasks each").fill("3")
    page.get_by_label("Prolific completion code").fill("C1A2B3")
    page.get_by_text("New link").click()
    expect(page.get_by_label("Link")).to_have_count(2)
    link = page.get_by_label("Link").last.input_value()

    page.goto(re.sub(r"\{\{%(\w)\w+%\}\}", lambda found: found[1].lower() * 24, link))
    expect(page.locator("main")).to_contain_text("small round bright-colored and spotted beetle")
    eventually(lambda: page.locator(".examples img").first.evaluate("(image) => image.naturalWidth"))
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("small round bright-colored").check()
    page.get_by_role("button", name="Start").click()
    box_truly(page, project, 0)
    expect(page.locator("#status")).to_have_text("1 of 3 done")
    page.reload()
    box_truly(page, project, 1)
    expect(page.locator("#status")).to_have_text("2 of 3 done")
    page.wait_for_selector("main > :not([inert]) .frame img")
    site.kill()
    page.keyboard.press("n")
    expect(page.locator("#banner")).to_contain_text("Your work is kept")
    site = share(port=site.port)
    expect(page.locator("#code")).to_have_text("C1A2B3")
    expect(page.get_by_text("Return to Prolific")).to_have_attribute("href", re.compile(r"complete\?cc=C1A2B3$"))

    page.goto(f"{site.url}#crowd")
    expect(page.locator("#spent")).to_have_text("3 answers so far, costing 0.15.")
    with page.expect_download() as download:
        page.get_by_text("Download the report").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row[key] for key in ("participant", "answers", "cost", "finished")] == ["p" * 24, "3", "0.15", "True"]


def test_a_dispute_is_settled_by_the_owner(page, share, project, scenes):
    site, link = share(), project.crowd.invite(quota=2)["link"]
    enter(page, link, NAME)
    for done in range(2):
        box_truly(page, project, done)
    expect(page.locator("main")).to_contain_text("2 answers saved")
    page.goto(site.url)
    expect(page.locator("#banner")).to_contain_text("This page is the owner's")

    page.context.clear_cookies()
    enter(page, link, "Bo")
    for done in range(2):
        expect(page.locator("#status")).to_have_text(f"{done} of 2 done")
        eventually(lambda: project.store.tasks.leased()[0].token in page.locator(".frame img").get_attribute("src"))
        page.keyboard.press("n")
    expect(page.locator("main")).to_contain_text("2 answers saved")
    page.get_by_role("button", name="Comment").click()
    page.get_by_label("I have expertise").check()
    page.get_by_label("Your words").fill("<i>None</i> are ladybugs")
    page.get_by_role("button", name="Send").click()

    page.goto(site.page)
    page.get_by_role("link", name="Crowd").click()
    expect(page.locator(".crowd")).to_contain_text("Bo claims expertise: <i>None</i> are ladybugs")
    eventually(lambda: page.get_by_role("button", name="Refresh").click() or page.locator(".dispute").count() == 2)
    page.locator(".dispute").first.get_by_title(f"Use {NAME}'s boxes").click()
    ((image, labels),) = eventually(lambda: project.store.answers.labels(crowd=False)).items()
    assert len(labels.boxes) == len(true_boxes(project.store.images.all()[image - 1].name)) > 0
    page.locator("tr", has_text="Bo").get_by_text("Withdraw").click()
    expect(page.get_by_text("Restore")).to_be_visible()


def test_a_grid_through_nginx_with_https(browser, serve, project, tmp_path):
    """The proxy's configuration is the one in the docs."""
    if not (nginx := shutil.which("nginx", path="/usr/sbin") or shutil.which("nginx")):
        pytest.skip("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        outer, inner = one.getsockname()[1], other.getsockname()[1]
    keys = "-x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"
    subprocess.run(["openssl", "req", *keys.split()], cwd=tmp_path, check=True, capture_output=True)
    block = re.search(
        r"```nginx\n(.*?)```", (Path(__file__).parents[2] / "docs/crowd.md").read_text("utf-8"), re.DOTALL
    )[1]
    block = re.sub(r"/etc/\S+/", f"{tmp_path}/", block.replace("443", f"127.0.0.1:{outer}").replace("8765", str(inner)))
    scratch = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {tmp_path}/pid; error_log stderr; events {{}}"
    (tmp_path / "nginx.conf").write_text(f"{main} http {{ {scratch} {block} }}")

    with subprocess.Popen([nginx, "-c", tmp_path / "nginx.conf"]) as proxy:
        try:
            site = serve(
                "serve", "-p", project.folder, "--share", "--public-url", f"https://127.0.0.1:{outer}", port=inner
            )
            page = browser.new_context(ignore_https_errors=True).new_page()
            assert page.request.get(f"{site.url}api/state").status == 403
            enter(page, project.crowd.invite(task="grid")["link"], "Ann")
            expect(page.locator(".tile")).to_have_count(12)
            wanted = [len(true_boxes(name)) > 0 for name in in_hand(project)]
            for tile, yes in zip(page.locator(".tile").all(), wanted, strict=True):
                if yes:
                    tile.click()
            page.keyboard.press("Enter")
            expect(page.locator("#status")).to_have_text("1 done")
            assert [row["label"] == "yes" for row in project.crowd.answers("grid")] == wanted
            page.goto(site.page)
            page.wait_for_selector(".frame img")
            assert all(cookie["secure"] and cookie["httpOnly"] for cookie in page.context.cookies())
            page.context.close()
        finally:
            proxy.terminate()
