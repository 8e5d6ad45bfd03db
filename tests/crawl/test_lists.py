import csv
import io
import json
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
from fake_web import Reply, encoded
from hypothesis import given
from hypothesis import strategies as st
from support import run

from boxhound import Boxes, BoxhoundError, Project
from boxhound.credits import Credit
from boxhound.formats import url_list
from boxhound.formats.url_list import read_url_list
from boxhound.scenes.practice import make_scene

A, B = "https://example.org/a.jpg", "http://example.org/w_300,h_200/b"


def read(tmp_path, text, name="list.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_url_list(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\ufeff# from https://example.org/about\r\n\r\n  {A}  \r\n{B}\r\n{A}\r\n# the end",
        f"My foxes\n{A}\n{B}\n",
        f'url\n{A}\n"{B}"\n',
        f'Foxes, 2026\n\nID,Image URL,Landing page\n1,{A},{A}.html\n,,\n2,"{B}",\n',
        f"sep=;\nLINK;note\n{A};a, b\n{B};\n",
        f"{A}\tfox\n{B}\tfox\n",
        f'{A},fox\n"{B}",fox\n',
        f'7,{A}\n8,"{B}"\n',
        f'id,where\n7,{A}\n8,"{B}"\n',
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    assert [credit.url for credit in read(tmp_path, text)] == [A, B]


@given(
    st.lists(st.tuples(st.text("ab ,;\t\"'é=|", max_size=8), st.text("ab,;", max_size=5)), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_any_separator_gives_the_same_credits(tmp_path_factory, rows, separator):
    rows = [(title, f"https://example.org/{n}{tail}", "CC0") for n, (title, tail) in enumerate(rows)]
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([("Title", "URL", "License"), *rows])
    wanted = [Credit.of(url, "list", title=title, licence=licence) for title, url, licence in rows]
    assert read(tmp_path_factory.mktemp("lists"), out.getvalue()) == wanted


@pytest.mark.parametrize("kind", [pyarrow.string(), pyarrow.large_string(), pyarrow.dictionary("int32", "string")])
def test_parquet(tmp_path, kind):
    columns = {"width": [1, 2, 3], "URL": pyarrow.array([A, None, B], kind), "TEXT": ["A fox", "", None]}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "list", compression="zstd")
    assert url_list.is_list(tmp_path / "list")
    assert read_url_list(tmp_path / "list") == [Credit(A, "list", "A fox"), Credit(B, "list")]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("name,size\nfox,3", "lists no http"),
        (f"small,large\n{A},{A}", r"several columns"),
        (A.encode("utf-16"), "UTF-8"),
        (b"PAR1 and no more", "Parquet"),
        ("\n".join(f"{A}?{n}" for n in range(11)), "limit of 10 URLs"),
    ],
)
def test_a_list_that_cannot_be_used_says_why(tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(url_list, "MAX_URLS", 10)
    with pytest.raises(BoxhoundError, match=cause):
        read(tmp_path, text)


def test_a_list_from_command_to_export(web, tmp_path, monkeypatch):
    monkeypatch.delenv("BOXHOUND_CONTACT")
    monkeypatch.delenv("BOXHOUND_ALLOW_PRIVATE_HOSTS")
    web.image = lambda key: encoded(make_scene(int(key))[0])
    web.fixed["/small.jpg"] = Reply(encoded(make_scene(1)[0].crop((20, 10, 620, 470)).resize((300, 230)), quality=40))
    web.fixed["/same.jpg"] = Reply(web.image("2"))
    paths = ["images/1.jpg", "images/2.jpg", "small.jpg", "same.jpg", "gone.jpg"]
    rows = [f"{web.url}/{path},=1+1,javascript:alert(1)" for path in paths]
    (tmp_path / "urls.csv").write_text("\n".join(["url,author,page", *rows, "ftp://example.org/a.jpg,,"]))
    assert run("init", "ladybug", cwd=tmp_path).returncode == 0

    done = run("add", "urls.csv", "--allow-private-hosts", cwd=tmp_path)
    assert done.returncode == 0 and "6 links: 2 added, 2 copy, 1 dead, 1 refused." in done.stdout
    assert "gone.jpg: the host answered 404" in done.stderr and len(list(tmp_path.glob("boxhound-downloads/*/*"))) == 2
    asked = len(web.requests)
    again = json.loads(run("add", "urls.csv", "--allow-private-hosts", "--json", cwd=tmp_path).stdout)
    assert (again["added"], again["known"], len(web.requests)) == (0, 2, asked)
    listed = list(csv.DictReader(io.StringIO(run("links", cwd=tmp_path).stdout)))
    assert [row["outcome"] for row in listed[4:]] == ["dead", "refused"] and listed[0]["author"] == "'=1+1"

    with Project(tmp_path) as project:
        for image in project.next_images(2):
            project.label(image, Boxes())
            assert (project.credit(image).licence, project.credit(image).page) == ("unknown", "")
        project.export(tmp_path / "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        coco = json.loads(archive.read("annotations.json"))
        credits = list(csv.DictReader(io.StringIO(archive.read("credits.csv").decode())))
        assert {row["image"] for row in credits} == {name for name in archive.namelist() if name.endswith(".jpg")}
    assert coco["licenses"] == [{"id": 1, "name": "unknown", "url": ""}] and credits[0]["author"] == "'=1+1"
    assert all(image["credit"]["author"] == "=1+1" and image["license"] == 1 for image in coco["images"])


def test_a_download_lost_before_encoding_is_fetched_again(web, tmp_path):
    urls = [f"{web.url}/images/{key}.jpg" for key in "ab"]
    with Project.create(tmp_path, "fox") as project:
        project.add(urls, download_only=True)
        next(tmp_path.glob("boxhound-downloads/*/a.jpg")).write_bytes(b"")
        assert project.add(urls).links == {"added": 1, "failed": 1}
        assert project.add(urls).links == {"added": 2} and project.status()["images"] == 2
