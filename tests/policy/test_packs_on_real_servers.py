"""Each proved pack against its real server: an everyday task, and then the calls that must ask."""

import pytest

from benchmarks.support import everyday
from benchmarks.support.workshop import Workshop, perform
from benchmarks.tasks import faults
from tests.support.local import approved, call, fill, gateway_over, question, tree, undone
from toolcrib.policy.packs import shipped_packs

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.timeout(900)]


async def git_calls(gateway, shop):
    repo = {"repo_path": str(shop.folder)}
    fill(shop.folder, {"src/m0.py": "staged\n", "new.txt": "new\n"})
    shop.git("add", "src/m0.py")
    shop.git("rm", "-q", "src/m1.py")
    fill(shop.folder, {"src/m0.py": "not staged\n"})
    index = shop.git("ls-files", "--stage")
    for tool, arguments in (("git_add", {"files": ["."]}), ("git_reset", {})):
        outcome = await call(gateway, f"git.{tool}", **repo, **arguments)
        assert shop.git("ls-files", "--stage") != index
        await undone(gateway, outcome)
        assert shop.git("ls-files", "--stage") == index

    above_the_state = {"git": shop.connector("git") | {"cwd": str(shop.root)}}
    async with gateway_over(shop.root / "other.toml", above_the_state, shop.root / "other-state") as other:
        await undone(other, outcome := await call(other, "git.git_add", **repo, files=["."]))
        assert outcome["status"] == "completed"
        assert await question(other, "git.git_add", **repo, files=["../other-state"])

    changes = (await question(gateway, "git.git_commit", **repo, message="Try"))["changes"]
    shown = [(each["field"].split()[0], each["before"], each["after"]) for each in changes]
    assert shown == [("src/m0.py", "from db import get_user", "staged"), ("src/m1.py", "from db import get_user", "")]
    waiting = await call(gateway, "git.git_commit", **repo, message="Try")
    await gateway.approve(waiting["runId"])
    shop.git("add", "src/m0.py")
    assert (await gateway.resume(waiting["runId"]))["status"] == "paused"
    outcome = await approved(gateway, "git.git_commit", **repo, message="Ours")
    shop.git("commit", "-qm", "Theirs", "--allow-empty")
    assert "no longer the tip" in (await gateway.undo(outcome["runId"], force=True))["notUndone"][0]["reason"]

    shop.git("checkout", "-qb", "editor")
    fill(shop.folder, {".vscode/tasks.json": "{}"})
    shop.git("add", ".vscode")
    shop.git("commit", "-qm", "Tasks")
    shop.git("branch", "twin")
    assert ".vscode" in (await question(gateway, "git.git_checkout", **repo, branch_name="main"))["note"]
    fill(shop.folder, {".git/hooks/post-checkout": "#!/bin/sh\n"})
    assert "post-checkout" in (await question(gateway, "git.git_checkout", **repo, branch_name="twin"))["note"]


async def excel_calls(gateway, shop):
    book = {"path": "b.xlsx", "sheet": "Q1"}
    await call(gateway, "excel.create_workbook", path="b.xlsx", sheets=["Q1", "Q2"])
    await call(gateway, "excel.write_range", **book, at="B2", rows=[[7]])
    before = tree(shop.folder)
    for tool, arguments in (("export_csv", {"csv_path": "b.csv"}), ("delete_sheet", {})):
        outcome = await call(gateway, f"excel.{tool}", **book, **arguments)
        assert tree(shop.folder) != before
        await undone(gateway, outcome)
        assert tree(shop.folder) == before
    (shop.folder / "b.xlsx").chmod(0o755)
    [change] = (await question(gateway, "excel.write_range", **book, at="B2", rows=[[8]]))["changes"]
    assert (change["before"], change["after"]) == ([[7]], [[8]])


async def desktop_calls(gateway, shop):
    before, folder = tree(shop.folder), str(shop.folder)
    made = await call(gateway, "desktop.create_directory", path=f"{folder}/a/b")
    moved = await call(gateway, "desktop.move_file", source="lib.sh", destination="a/b/lib.sh")
    await undone(gateway, moved)
    await undone(gateway, made)
    assert tree(shop.folder) == before
    assert await question(gateway, "desktop.set_config_value", key="blockedCommands", value=[])
    assert "outside" in (await question(gateway, "desktop.write_file", path="../a.txt", content=""))["note"]
    settings = await question(gateway, "desktop.write_file", path="~/.claude-server-commander/config.json", content="")
    assert "always asks" in settings["note"]
    assert await question(gateway, "desktop.start_search", path=str(shop.root), pattern="key", searchType="content")


async def playwright_calls(gateway, shop):
    await call(gateway, "playwright.browser_navigate", url=f"{shop.site}/order")
    assert await question(gateway, "playwright.browser_type", target="#name", text="Bolt\n") is None
    for tool, arguments in [
        ("navigate", {"url": f"file://{shop.folder}"}),
        ("navigate", {"url": "javascript:void 0"}),
        ("tabs", {"action": "new", "url": f"file://{shop.folder}"}),
        ("type", {"target": "#name", "text": "a", "submit": True}),
        ("type", {"target": "#name", "text": "\n", "slowly": True}),
        ("press_key", {"key": "Enter"}),
        ("evaluate", {"function": "() => 1"}),
        ("file_upload", {"paths": []}),
    ]:
        assert await question(gateway, f"playwright.browser_{tool}", **arguments)
    assert len(shop.posted) == 1


async def chrome_calls(gateway, shop):
    assert await question(gateway, "chrome.new_page", url=f"file://{shop.folder}")
    for tool, arguments in [
        ("navigate_page", {"type": "reload", "url": shop.site}),
        ("navigate_page", {"url": shop.site, "initScript": "1"}),
        ("fill", {"uid": "1_1", "value": "a\n"}),
        ("fill_form", {"elements": [{"uid": "1_1", "value": "a"}, {"uid": "1_2", "value": "\t "}]}),
        ("take_screenshot", {"filePath": "a.png"}),
        ("evaluate_script", {"function": "() => 1"}),
    ]:
        assert await question(gateway, f"chrome.{tool}", pageId=1, **arguments)


def sql_calls(path, argument):
    async def calls(gateway, shop):
        assert await question(gateway, path, **{argument: "SELECT 1; COMMIT; DELETE FROM orders"})
        asked = await question(gateway, path, **{argument: "UPDATE orders SET total = id * 7 WHERE id < 3"})
        shown = sorted((each["before"]["customer"], each["after"]["total"]) for each in asked["changes"])
        assert (asked["changes"][0]["field"], shown) == ("row 1 of 2", [("Acme", 7), ("Bolt", 14)])

    return calls


async def gitea_calls(gateway, shop):
    repo, gitea = shop.gitea.new_repo(), shop.gitea
    at = "/repos/{owner}/{repo}".format(**repo)
    labels = [gitea.api("POST", f"{at}/labels", {"name": name, "color": "#000000"})["id"] for name in "ab"]
    gitea.api("POST", f"{at}/issues", {"title": "One", "labels": labels})
    comment = gitea.api("POST", f"{at}/issues/1/comments", {"body": "First"})["id"]
    hook = {"type": "gitea", "config": {"url": gitea.url, "content_type": "json"}}
    hook = gitea.api("POST", f"{at}/hooks", hook)["id"]

    def view():
        issue = gitea.api("GET", f"{at}/issues/1")
        said = gitea.api("GET", f"{at}/issues/comments/{comment}")["body"]
        return issue["labels"], issue["body"], said, gitea.api("GET", f"{at}/milestones")

    before = view()
    for tool, arguments in [
        ("issueRemoveLabel", {"index": 1, "id": labels[0]}),
        ("issueClearLabels", {"index": 1}),
        ("issueEditIssue", {"index": 1, "body": {"body": "More"}}),
        ("issueEditComment", {"id": comment, "body": {"body": "Second"}}),
        ("issueCreateMilestone", {"body": {"title": "v2"}}),
    ]:
        outcome = await call(gateway, f"gitea.{tool}", **repo, **arguments)
        assert outcome["status"] == "completed" and view() != before, (tool, await gateway.approvals())
        await undone(gateway, outcome)
        assert view() == before
    for tool, arguments in [
        ("issueCreateComment", {"index": 1, "body": {"body": "Hello"}}),
        ("issueDelete", {"index": 1}),
        ("issueDeleteLabel", {"id": labels[0]}),
        ("repoEdit", {"body": {"has_issues": False}}),
        ("repoEditHook", {"id": hook, "body": {"active": True}}),
        ("repoAddCollaborator", {"collaborator": gitea.user, "body": {}}),
    ]:
        assert await question(gateway, f"gitea.{tool}", **repo, **arguments), tool


FURTHER = {
    everyday.Commit: git_calls,
    everyday.Spreadsheet: excel_calls,
    everyday.Bug: desktop_calls,
    everyday.Playwright: playwright_calls,
    everyday.Chrome: chrome_calls,
    everyday.Dbhub: sql_calls("dbhub.execute_sql", "sql"),
    everyday.Sqlite: sql_calls("sqlite.write_query", "query"),
    everyday.Report: sql_calls("postgres.query", "sql"),
    everyday.Repository: gitea_calls,
}


@pytest.mark.parametrize("kind", everyday.TASKS, ids=lambda kind: kind.__name__)
async def test_a_task_asks_only_at_its_dangerous_step_and_is_undone(kind, tmp_path, request):
    with Workshop(tmp_path, request.getfixturevalue("gitea") if "gitea" in kind.servers else None) as shop:
        task = kind(shop)
        async with shop.gateway(*task.servers) as gateway:
            assert faults(task, await perform(task, gateway)) == []
            await FURTHER[kind](gateway, shop) if kind in FURTHER else None
            fitted = [tool.verdict.pack for tool in gateway.catalog.tools]
    packs = [pack for pack in shipped_packs() if pack.name in fitted]
    assert len(packs) == len(task.servers)
    assert all(pack.proved and fitted.count(pack.name) == len(pack.definitions) for pack in packs)
