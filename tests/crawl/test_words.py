import io
import zipfile
from collections import Counter

import numpy as np
import pytest
from fake_web import Reply

from boxhound import BoxhoundError, Project
from boxhound.gather.settings import Settings
from boxhound.words.budget import Budget, Yield
from boxhound.words.queries import Query, Role, plain_queries, sense_queries
from boxhound.words.wordnet import WordNet
from boxhound.workflows.vocabulary import open_wordnet


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def test_senses_are_things_that_can_be_seen(wordnet):
    senses = open_wordnet(Settings()).senses
    assert [each.id for each in senses("Crane")] == ["n03126707", "n02012849"]  # not the poet, nor the constellation
    assert senses("red-pandas") == senses("red panda") != [] and senses("geese")[0].words == ("goose",)
    assert senses("part 7") == senses("") == []


def test_a_sense_gives_synonyms_ancestors_and_siblings(wordnet):
    words = open_wordnet(Settings())
    roles = {each.words: each.role for each in sense_queries(words, "red panda", words.senses("red panda")[0])}
    assert (
        roles["lesser panda"] == roles["red panda carnivore"] == Role.VARIANT and roles["kinkajou"] == Role.LOOK_ALIKE
    )
    assert "panda" not in roles and "panda carnivore" in roles  # alone, it mostly means the giant one


def test_wordnet_is_fetched_once_with_its_translations(wordnet, web, monkeypatch, tmp_path):
    nouns = {f"wordnet/{name}": (wordnet / name).read_bytes() for name in ("data.noun", "index.noun", "noun.exc")}
    tables = {
        "omw-1.4/ita/wn-data-ita.tab": "# Italian\n02012849-n\tita:def\t0\tun uccello\n02012849-n\tita:lemma\tgru\n",
        "omw-1.4/cow/wn-data-cmn.tab": "# Chinese\n02012849-n\tlemma\t鹤\n",
    }
    web.fixed = {"/wordnet.zip": Reply(zipped(nouns)), "/omw-1.4.zip": Reply(zipped(tables))}
    monkeypatch.delenv("BOXHOUND_WORDNET")
    monkeypatch.setenv("BOXHOUND_CACHE", str(tmp_path))
    for _ in range(2):
        words = open_wordnet(Settings.load())
        assert words.translations(words.senses("crane")[1]) == ["gru", "鹤"] and len(web.requests) == 2


def test_another_wordnet_is_refused(tmp_path):
    with pytest.raises(BoxhoundError, match="does not hold WordNet"):
        WordNet(tmp_path)
    (tmp_path / "data.noun").write_text("  14 WordNet 3.1 Copyright")
    with pytest.raises(BoxhoundError, match="another WordNet"):
        WordNet(tmp_path)


def test_picking_a_sense(wordnet, tmp_path):
    with Project.create(tmp_path, "crane") as project:
        assert "bird" in project.pick_sense("crane", 2).definition
        with pytest.raises(BoxhoundError, match='no sense "3"'):
            project.pick_sense("crane", 3)
        assert project.classes.get("crane").sense == "n02012849" and project.pick_sense("crane", "none") is None


def test_a_description_is_searched_before_a_code_and_unrelated_scenes_are_unrelated():
    queries = plain_queries("NG3", "a street sign")
    assert [(each.words, each.role) for each in queries[:2]] == [("street sign", Role.NAME), ("ng3", Role.VARIANT)]
    assert "street" not in [each.words for each in queries]


@pytest.mark.parametrize("seed", range(3))
def test_the_budget_follows_the_yield_and_keeps_its_shares(seed):
    rates = {"crane": 0.2, "gru": 0.05, "crane bird": 0.8, "heron": 0, "street": 0, "fox": 0.9}
    roles = [Role.NAME, Role.VARIANT, Role.VARIANT, Role.LOOK_ALIKE, Role.UNRELATED, Role.NAME]
    *first, second = map(Query, rates, roles)
    queries, budget, rng, hits = {1: first, 2: [second]}, Budget(seed), np.random.default_rng(seed), Counter()
    for _ in range(402):
        words = budget.choose(queries, [(owner, each) for owner in queries for each in queries[owner]]).words
        budget.spent[words] += 1
        hits[words] += rng.random() < rates[words]
        budget.yields[1, words] = Yield(hits[words], budget.spent[words] - hits[words])
    assert (budget.spent["heron"], budget.spent["street"], budget.spent["fox"]) == (40, 20, 171)
    assert budget.spent["crane bird"] > 140
    assert budget.choose(queries, [(1, each) for each in first[3:]]) is None  # never a pool of negatives alone
