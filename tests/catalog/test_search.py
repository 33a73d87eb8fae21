import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcrib.catalog import Catalog
from toolcrib.errors import EmptyQueryError, InputError, UnknownTargetError


def catalog_of(**descriptions):
    return Catalog.from_dict({"name": "app", "tools": [{"name": k, "description": v} for k, v in descriptions.items()]})


@pytest.mark.parametrize("query", ["find_user", "findUser", "find user", "app.find_user", "use find_user for Ann"])
def test_an_exact_name_beats_wordy_rivals_in_any_spelling(query):
    rivals = {f"user_finder_{n}": "Find user records. Finds a user by name." for n in range(50)}
    assert catalog_of(find_user="", **rivals).search(query).results[0].method == "find_user"


@pytest.mark.parametrize(("query", "method"), [("счёт", "a"), ("订单", "b"), ("isue", "c"), ("remove folder", "d")])
def test_other_scripts_typos_and_synonyms_match(query, method):
    catalog = catalog_of(a="удалить счёт", b="查询订单状态", c="Open an issue", d="Delete a directory")
    assert catalog.search(query).results[0].method == method


def test_a_deprecated_tool_ranks_below_its_replacement():
    catalog = catalog_of(read_file="Read a file. DEPRECATED: use load_text instead.", load_text="Load a file")
    assert [hit.method for hit in catalog.search("read file").results] == ["load_text", "read_file"]


def test_a_name_is_found_through_articles_unless_another_tool_has_them():
    catalog = catalog_of(read_file="", read_media_file="Read a file as Base64", get_user="", get_a_user="")
    assert (methods(catalog, "read a file")[0], methods(catalog, "get a user")[0]) == ("read_file", "get_a_user")


def test_a_near_miss_is_an_error_with_suggestions():
    with pytest.raises(UnknownTargetError) as caught:
        catalog_of(send="").describe("typo.send")
    assert caught.value.details["suggestions"] == ["app.send"]


def methods(catalog, query, **options):
    return [hit.method for hit in catalog.search(query, **options).results]


def test_tools_named_in_one_query_all_come_first():
    rivals = {f"user_finder_{n}": "Find user records, list teams and get orders." for n in range(50)}
    catalog = catalog_of(find_user="", list_teams="", get_order="", **rivals)
    assert set(methods(catalog, "find_user, listTeams and get_order", limit=3)) == {
        "find_user",
        "list_teams",
        "get_order",
    }


def test_the_tiers_hold_in_order():
    tools = {
        "read_file": "",
        "read_file_lines": "",
        "quickly_read_file": "",
        "cat": "Read file contents",
        "open": "A file that you can read",
    }
    assert methods(catalog_of(**tools), "read file") == list(tools)


def test_each_step_of_a_request_finds_its_tool():
    rivals = {f"issue_{n}": "List open issues of a repository" for n in range(20)}
    found = methods(catalog_of(post="Post a chat message", **rivals), "list open repository issues then post a message")
    assert "post" in found


def test_filters_apply_before_the_limit():
    tools = [{"name": f"get_file_{n}"} for n in range(60)] + [{"name": "delete_old_file"}]
    catalog = Catalog.from_dict({"servers": [{"name": name, "tools": tools} for name in ("a", "b-c")]})
    found = catalog.search("file", 1, connector="b-c", safety="gated")
    assert ([hit.path for hit in found.results], found.total, found.truncated) == (["b_c.delete_old_file"], 1, False)
    assert catalog.search("a.get_file_1", connector="b_c").results[0].connector == "b-c"
    with pytest.raises(UnknownTargetError, match="b_c"):
        catalog.search("file", connector="bc")


def test_a_cut_says_that_it_cut_and_hits_are_short():
    found = catalog_of(**{f"t{n}": f"Reads a file. {'More. ' * 99}" for n in range(70)}).search("file")
    assert (len(found.results), found.total, found.truncated) == (10, 70, True)
    assert found.results[0].description == "Reads a file."


def test_the_order_does_not_depend_on_the_order_of_listing():
    tools = {f"t{n}": "Reads a file" for n in range(70)}
    assert methods(catalog_of(**tools), "file") == methods(catalog_of(**dict(reversed(tools.items()))), "file")


def test_a_hit_that_answers_little_of_the_query_is_not_confident():
    catalog = catalog_of(read_file="Read a file", send_mail="Send an email")
    assert catalog.search("read a file").confident
    assert not catalog.search("read kubernetes pod logs").confident
    assert not catalog.search("zzz").confident


@pytest.mark.parametrize("options", [{"limit": 0}, {"limit": True}, {"limit": "5"}, {"safety": "safe"}, {"safety": []}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        catalog_of(a="").search("a", **options)


@given(st.text(max_size=60), st.text(max_size=20))
def test_any_text_can_be_indexed_and_asked_for(description, query):
    catalog = catalog_of(**{query: description})
    if query.strip():
        assert len(catalog.search(query).results) <= 1
        assert catalog.search(catalog.tools[0].path).results
    else:
        with pytest.raises(EmptyQueryError):
            catalog.search(query)
