"""The calls that Label Studio 1.23 makes of a model, with a loopback server in its place."""

import httpx
from fake_web import Reply, encoded
from support import eventually, scene_of

from boxhound import Project
from boxhound.formats.labels.label_studio import Config

CONFIG = """<View><Image name="photo" value="$file"/><RectangleLabels name="bugs" toName="photo">
    <Label value="Ladybug"/></RectangleLabels></View>"""


def test_the_protocol(serve, web, tmp_path):
    def annotation(seed, number):
        boxes = ((box._replace(label="Ladybug"), []) for box in scene_of(seed)[1])
        return {"id": number, "result": Config("bugs", "photo").result(boxes, *scene_of(seed)[0].size)}

    def event(action, **more):
        body = {"action": action, "project": {"id": 4, "label_config": CONFIG}, **more}
        return backend.post("webhook", json=body).status_code

    def predict(*seeds):
        body = {"tasks": [tasks[seed] for seed in seeds], "project": "4.17", "label_config": CONFIG, "params": {}}
        return backend.post("predict", json=body).json()["results"]

    tasks = [{"id": seed, "data": {"file": f"/data/upload/4/{seed}.jpg"}} for seed in range(9)]
    for seed in range(8):
        web.fixed[f"/data/upload/4/{seed}.jpg"] = Reply(encoded(scene_of(seed)[0], quality=90))
    web.fixed["/api/projects/4/export"] = Reply([tasks[0] | {"annotations": [annotation(0, 100)]}])
    site = serve("label-studio", "-p", tmp_path, browser=False)
    assert httpx.get(f"{site.url}health").status_code == httpx.post(f"{site.url}x/webhook").status_code == 403

    with httpx.Client(base_url=site.page, timeout=100) as backend, Project(tmp_path) as project:
        assert backend.get("health").json() == {"status": "UP"}
        setup = {"project": "4.17", "schema": CONFIG, "hostname": web.url, "access_token": "secret"}
        first = backend.post("setup", json=setup).json()["model_version"]
        eventually(lambda: project.status()["labelled"] == 1)  # what was annotated before
        for seed in (1, 2, 3, 4, 5, 5):
            assert event("ANNOTATION_CREATED", task=tasks[seed], annotation=annotation(seed, seed)) == 201
        assert (project.status()["answers"], event("PROJECT_UPDATED")) == (6, 200)

        found, lost = predict(7, 8)
        assert lost["result"] == [] and 0 < found["score"] <= lost["score"] and found["model_version"] != first
        theirs, ours = (sorted(e["value"]["x"] for e in each["result"]) for each in (annotation(7, 0), found))
        assert len(ours) == len(theirs) > 0 and all(abs(a - b) < 2 for a, b in zip(ours, theirs, strict=True))
        assert {(each["from_name"], *each["value"]["rectanglelabels"]) for each in found["result"]} == {
            ("bugs", "Ladybug")
        }

        event("ANNOTATION_UPDATED", task=tasks[1], annotation={"id": 1, "result": [], "was_cancelled": True})
        event("ANNOTATIONS_DELETED", annotations=[{"id": 2}])
        assert project.status()["labelled"] == 4

        tasks[8]["data"]["file"] = web.url.replace("127.0.0.1", "localhost") + "/images/elsewhere.jpg"
        predict(8)
        assert [each.headers["Authorization"] for each in web.asked("/data/upload/4/7")] == ["Token secret"]
        assert ["Authorization" in each.headers for each in web.asked("/images")] == [False]
