"""Another model behind a server's address gets none of the stored responses."""

from itertools import count

import pytest

from langspan.config import load_study, read_config
from langspan.errors import InputError
from langspan.models.servers import connection
from langspan.models.servers.chat import chat_record
from langspan.stages.inputs import Inputs
from langspan.stages.keys import response_folder
from langspan.stages.servers import confirm_serving, current_chat_record, note_serving
from langspan.storage.models import keep_record
from langspan.study.experiment import conditions
from langspan.study.server import ServerSettings
from models.server.mock_chat import chat_server
from workflow.tiny_study import OUT, unpack_release


@pytest.mark.parametrize("stored_before", [False, True])
def test_the_key_follows_what_the_server_lists(tmp_path, monkeypatch, caplog, stored_before):
    monkeypatch.chdir(unpack_release(2, tmp_path))
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.0)
    inputs = Inputs(OUT)
    with chat_server() as api:
        runs = {"r": {"server": {"url": api.url, "model": "its-name"}}}
        study = load_study(read_config("study.yaml") | {"conditions": {"runs": runs}})
        settings, server = conditions(study).shards[-1], study.conditions.runs["r"].server
        released = response_folder(settings, inputs)  # as a release that never asked the server had it
        if stored_before:
            (inputs.results / "store" / released).mkdir()

        def folder(root):
            api.listing[0]["root"] = root
            note_serving(settings, server, inputs)
            return response_folder(settings, inputs)

        first = folder("/a")
        assert (first == released) == stored_before == ("An earlier release" in caplog.text)
        assert folder("/b") not in (first, released) and folder("/a") == first
        serving = note_serving(settings, server, inputs)
        api.listing[0]["root"] = "/c"
        with pytest.raises(InputError, match="has changed its model"):
            confirm_serving(server, "its-name", serving)
    assert folder("the server is gone") == first and "had last" in caplog.text


def chat(api):
    return ServerSettings(kind="chat", url=api.url, model="its-name")


def revisions(results, **apis):
    """Run `fetch_model` for a study of these chat models."""
    urls, found = {name: api.url for name, api in apis.items()}, []
    for name, api in apis.items():
        keep_record(results, name, record := current_chat_record(results, name, chat(api), urls))
        found.append(record["revision"])
    return found


def test_two_chat_models_that_are_listed_alike_keep_their_own_responses_wherever_they_move(tmp_path):
    with chat_server() as one, chat_server() as two, chat_server() as three:
        a, b = revisions(tmp_path, a=one, b=two)
        assert a != b
        assert revisions(tmp_path, a=three, b=one) == [a, b]
        assert revisions(tmp_path, renamed=three, b=one) == [a, b]
        assert revisions(tmp_path, c=one, b=two)[0] not in (a, b)


def test_an_earlier_releases_revision_holds_unless_two_models_shared_it(tmp_path):
    with chat_server() as one, chat_server() as two:
        released = chat_record(chat(one))
        for study, name in (("alone", "a"), ("both", "a"), ("both", "b")):
            keep_record(tmp_path / study, name, released)
        a, b = revisions(tmp_path / "alone", a=one, b=two)
        assert a == released["revision"] != b
        apart = revisions(tmp_path / "both", a=one, b=two)
        assert len({*apart, a}) == 3 and revisions(tmp_path / "both", a=one, b=two) == apart


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_not_taken_to_serve_what_it_did(tmp_path, monkeypatch, status):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.0)
    with chat_server() as api:
        old = revisions(tmp_path, a=api)
        api.answers_as, api.meddle = "newer", lambda *_: status
        with pytest.raises(InputError, match=f"HTTP {status}"):
            revisions(tmp_path, a=api)
        tries = count()
        api.meddle = lambda *_: status if next(tries) < 3 else None
        new = revisions(tmp_path, a=api)
    assert old != new == revisions(tmp_path, a=api)  # the server is gone
