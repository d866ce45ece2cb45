import pytest

from sitelens.core import settings
from sitelens.core.errors import InputError
from sitelens.core.records.verdict import MIN_PAGES
from sitelens.core.service.preferences import worker_process


def test_an_option_beats_a_variable_which_beats_the_file_which_beats_the_default(home, monkeypatch):
    settings.save(pages=25, seed=1, request_seconds=5)
    monkeypatch.setenv("SITELENS_SEED", "2")
    monkeypatch.setenv("SITELENS_REQUEST_SECONDS", "6")
    found = settings.load(request_seconds="7", seed=None)
    assert (found.strict, found.pages, found.seed, found.request_seconds) == (False, 25, 2, 7.0)


def test_saving_keeps_other_choices_and_takes_nothing_from_variables(home):
    settings.save(pages=25, seed=3)
    settings.save(seed=None, strict="yes")
    assert settings.saved() == {"pages": 25, "strict": True}


def test_a_bad_value_leaves_the_saved_file_alone(home):
    settings.save(pages=25)
    with pytest.raises(InputError):
        settings.save(pages=3)
    assert settings.load().pages == 25


def test_a_variable_may_list_several_networks(monkeypatch):
    monkeypatch.setenv("SITELENS_ALLOW_PRIVATE", "10.0.0.0/8, 127.0.0.1")
    assert settings.load().allow_private == ("10.0.0.0/8", "127.0.0.1")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"pages": 4}, f"pages can't be 4: .* {MIN_PAGES}"),
        ({"pages": "many"}, "pages can't be 'many'"),
        ({"delay": -1}, "delay can't be -1"),
        ({"delay": "nan"}, "delay can't be 'nan'"),
        ({"source": "bing"}, "'live', 'wayback' or 'commoncrawl'"),
        ({"allow_private": "localhost"}, "use a CIDR"),
        ({"source": "wayback", "before": "30/11/2022"}, "use a day such as"),
        ({"before": "2022-11-30"}, "needs the source wayback"),
        ({"since": "last year"}, "since can't be 'last year': use a day"),
        ({"source": "wayback", "before": "2020-01-01", "since": "2021-01-01"}, "no page is also"),
        ({"depth": "deep"}, "'auto', 'full' or 'quick'"),
        ({"proxy": "socks5://user:secret@host"}, "^The setting proxy must be an http[^@]*$"),
        ({"wayback_url": "http://host:port"}, "wayback_url must be"),
        ({"page": 20}, "no setting called page"),
    ],
)
def test_a_bad_setting_is_named(options, words):
    with pytest.raises(InputError, match=words):
        settings.load(**options)


@pytest.mark.parametrize("content", ["{pages: 20}", "3"])
def test_a_broken_file_is_named(home, content):
    home.mkdir()
    (home / "settings.json").write_text(content)
    with pytest.raises(InputError, match=r"settings\.json can't be read"):
        settings.load()


@pytest.mark.parametrize("content", [b"", b'{"pages": null}', '{"pages": 20}'.encode("utf-16")])
def test_a_file_as_an_editor_may_leave_it_is_understood(home, content):
    home.mkdir()
    (home / "settings.json").write_bytes(content)
    assert settings.load().pages == 20


def test_the_worker_inherits_no_keys_and_no_settings(home, monkeypatch):
    hidden = ["BRAVE_API_KEY", "SERPAPI_API_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY"]
    needed = ["CUDA_VISIBLE_DEVICES", "CC", "TRITON_CACHE_DIR"]
    for name in [*hidden, "SITELENS_PROXY", *needed]:
        monkeypatch.setenv(name, "1")
    inherited = worker_process().environment()
    assert all(inherited[name] == "1" for name in needed)
    assert inherited.keys().isdisjoint(hidden)
    assert [name for name in inherited if name.startswith("SITELENS_")] == ["SITELENS_HOME"]
