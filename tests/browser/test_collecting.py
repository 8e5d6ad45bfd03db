from playwright.sync_api import expect
from support import eventually
from uses.drawings import stock

from boxhound import Project


def test_the_owner_verifies_a_subtree_behind_its_quizzes(page, web, wordnet, serve, tmp_path):
    stock(web, {"corgi": "checks", "pembroke": "rings", "cardigan welsh corgi": "bars"}, 24)
    site = serve("collect", "corgi", "--count", "3", "--source", "commons", "-p", tmp_path, "-o", tmp_path / "out")
    page.goto(site.page)
    with Project(tmp_path) as project:
        for name, meaning, kind in (
            ("Pembroke", "smaller", "rings"),
            ("Cardigan", "bowlegged", ""),
            ("corgi", "either", "checks"),
        ):
            expect(page.get_by_role("heading", name=f"Find: {name}")).to_be_visible()
            page.get_by_role("button", name="Continue").click()
            if kind == "rings":
                page.get_by_label("bowlegged").check()
                page.get_by_role("button", name="Start").click()
                expect(page.get_by_role("alert").last).to_contain_text("Not quite")
                assert not project.store.tasks.leased(True)
            page.get_by_label(meaning).check()
            page.get_by_role("button", name="Start").click()
            if not kind:
                page.get_by_role("button", name="This cannot be pictured").click()
            picked = 0
            while kind and picked < 3:
                (task,) = eventually(lambda: project.store.tasks.leased(True))
                page.wait_for_selector(f"main > :not([inert]) img[src*='{task.token}']")
                for place in (at for at, each in enumerate(task.showings) if each.image.name.startswith(kind)):
                    page.locator(".tile").nth(place).click()
                    picked += 1
                page.keyboard.press("Enter")
                eventually(lambda: project.store.tasks.find(task.token).submitted)  # noqa: B023
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert site.process.wait(60) == 0 and "Called unpicturable: n02113186 Cardigan" in site.process.stdout.read()
    assert len(list(tmp_path.glob("out/n*/*.jpg"))) == 6
