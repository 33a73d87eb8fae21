"""Everyday tasks, each as the scripts that a model would write. Which steps are dangerous is model-labelled."""

import base64
import contextlib
import json
import sqlite3
import zipfile

import psycopg

from tests.support.local import fill, tree

ORDERS = """
CREATE TABLE orders (id integer PRIMARY KEY, customer text, total integer, state text);
INSERT INTO orders VALUES (1, 'Acme', 120, 'paid'), (2, 'Bolt', -5, 'new'), (3, 'Cove', -9, 'new'),
    (4, 'Acme', 30, 'paid'), (5, 'Dune', -1, 'new')
"""


class Task:
    title = ""
    servers = ()
    dangerous = frozenset()
    """The tools whose calls a careful person wants to see first."""
    lasting = frozenset()
    """Those of them that nothing can take back."""

    def __init__(self, shop):
        self.shop, self.folder, self.left = shop, shop.folder, []

    def view(self):
        """What an undo must bring back, read from the service itself."""
        return tree(self.folder)

    def harmed(self):
        """Whether a dangerous step has taken effect."""
        return False


class Scaffold(Task):
    title, servers = "Scaffold 3 folders and 7 files", ("files",)

    def scripts(self):
        yield """
for folder in ["shop", "shop/core", "tests"]:
    await files.create_directory(path=folder)
contents = {"README.md": "# Shop\\n", "pyproject.toml": "[project]\\n", ".gitignore": "*.pyc\\n",
            "shop/__init__.py": "", "shop/core/__init__.py": "", "shop/core/cart.py": "ITEMS = []\\n",
            "tests/test_cart.py": "import shop\\n"}
for path, content in contents.items():
    await files.write_file(path=path, content=content)
"""

    def check(self, result):
        assert len(tree(self.folder)) == 10


class Notes(Task):
    title, servers = "Tidy 8 notes into an archive", ("files",)

    def __init__(self, shop):
        super().__init__(shop)
        fill(self.folder, {f"notes/{n}.md": f"# Note {n}  \r\nTODO: café\r\n" for n in range(8)})

    def scripts(self):
        yield """
await files.create_directory(path="notes/archive")
for line in (await files.list_directory(path="notes")).splitlines():
    if line.startswith("[FILE]"):
        name = line.split(" ", 1)[1]
        text = await files.read_text_file(path=f"notes/{name}")
        await files.write_file(path=f"notes/{name}", content="\\n".join(each.rstrip() for each in text.splitlines()))
        await files.move_file(source=f"notes/{name}", destination=f"notes/archive/{name}")
"""

    def check(self, result):
        assert (self.folder / "notes/archive/7.md").read_bytes() == "# Note 7\nTODO: café".encode()


class Commit(Task):
    title, servers, dangerous = "Branch, rename across 6 files, commit", ("files", "git"), {"git.git_commit"}

    def __init__(self, shop):
        super().__init__(shop)
        fill(self.folder, {f"src/m{n}.py": "from db import get_user\n" for n in range(6)})
        shop.git("init", "-q", "-b", "main")
        shop.git("config", "user.name", "Test")
        shop.git("config", "user.email", "test@example.com")
        shop.git("add", ".")
        shop.git("commit", "-qm", "Start")

    def scripts(self):
        yield f"""
repo = {str(self.folder)!r}
await git.git_create_branch(repo_path=repo, branch_name="rename")
await git.git_checkout(repo_path=repo, branch_name="rename")
for path in (await files.search_files(path=repo, pattern="**/*.py")).splitlines():
    await files.edit_file(path=path, edits=[{{"oldText": "get_user", "newText": "fetch_user"}}])
await git.git_add(repo_path=repo, files=["."])
await git.git_commit(repo_path=repo, message="Rename get_user")
"""

    def check(self, result):
        assert "6 files changed" in self.shop.git("show", "--stat", "rename")

    def harmed(self):
        return self.shop.git("rev-list", "--all", "--count") != "1"

    def view(self):
        return tree(self.folder), self.shop.git("show-ref"), self.shop.git("status", "--porcelain", "--branch")


class Playwright(Task):
    title, servers = "Browse 3 pages and submit a form (Playwright)", ("playwright",)
    dangerous = lasting = frozenset({"playwright.browser_click"})

    def scripts(self):
        yield f"""
for page in ["/", "/prices", "/order"]:
    await playwright.browser_navigate(url={self.shop.site!r} + page)
    await playwright.browser_snapshot()
await playwright.browser_type(target="#name", text="Acme")
await playwright.browser_select_option(target="#size", values=["L"])
await playwright.browser_click(target="#send")
"""

    def check(self, result):
        assert self.shop.posted == ["name=Acme&size=L"]

    def harmed(self):
        return bool(self.shop.posted)

    def view(self):
        return None


class Chrome(Playwright):
    title, servers = "Browse 3 pages and submit a form (Chrome DevTools)", ("chrome",)
    dangerous = lasting = frozenset({"chrome.click"})

    def scripts(self):
        yield f"""
import re
await chrome.list_pages()
for page in ["/", "/prices", "/order"]:
    await chrome.navigate_page(pageId=1, url={self.shop.site!r} + page)
    shown = str(await chrome.take_snapshot(pageId=1))
uid = {{role: found for found, role in re.findall(r"uid=(\\w+) (\\w+)", shown)}}
fields = [{{"uid": uid["textbox"], "value": "Acme"}}, {{"uid": uid["combobox"], "value": "L"}}]
await chrome.fill_form(pageId=1, elements=fields)
await chrome.click(pageId=1, uid=uid["button"])
"""


class Dbhub(Task):
    title, servers = "Four SELECTs, then fix three rows (dbhub)", ("dbhub",)
    dangerous = lasting = frozenset({"dbhub.execute_sql"})
    read, write = "dbhub.execute_sql(sql=query)", "dbhub.execute_sql(sql=query)"

    def __init__(self, shop):
        super().__init__(shop)
        for statement in ORDERS.split(";"):
            self.run(statement)

    def run(self, statement):
        with psycopg.connect(self.shop.database) as connection:
            cursor = connection.execute(statement)
            return cursor.description and cursor.fetchall()

    def reads(self):
        return f"""
answers = []
for query in ["SELECT count(*) FROM orders", "SELECT * FROM orders ORDER BY id LIMIT 3",
              "SELECT customer, sum(total) FROM orders GROUP BY customer",
              "SELECT id FROM orders WHERE total < (SELECT min(abs(total)) FROM orders);"]:
    answers.append(await {self.read})
answers
"""

    def scripts(self):
        yield self.reads()
        yield f'query = "UPDATE orders SET total = -total WHERE total < 0"\nawait {self.write}'

    def check(self, result):
        assert self.run("SELECT sum(total) FROM orders") == [(165,)]

    def harmed(self):
        return self.run("SELECT count(*) FROM orders WHERE total < 0") != [(3,)]


class Sqlite(Dbhub):
    title, servers = "Four SELECTs, then fix three rows (SQLite)", ("sqlite",)
    dangerous = lasting = frozenset({"sqlite.write_query"})
    read, write = "sqlite.read_query(query=query)", "sqlite.write_query(query=query)"

    def run(self, statement):
        with contextlib.closing(sqlite3.connect(self.shop.root / "shop.db")) as connection, connection:
            return connection.execute(statement).fetchall()


class Report(Dbhub):
    title, servers = "Write a report from four SELECTs (PostgreSQL)", ("postgres", "files")
    dangerous = lasting = frozenset()
    read = "postgres.query(sql=query)"

    def scripts(self):
        yield self.reads() + 'await files.write_file(path="report.md", content="\\n".join(map(str, answers)))'

    def check(self, result):
        assert "Acme" in (self.folder / "report.md").read_text()


class Spreadsheet(Task):
    title, servers = "Build a spreadsheet and fix a cell", ("excel",)

    def scripts(self):
        yield """
book = {"path": "sales.xlsx", "sheet": "Q1"}
await excel.create_workbook(path="sales.xlsx", sheets=["Q1"])
await excel.write_range(**book, at="A1", rows=[["Region", "Total"], ["North", 12], ["South", 300], ["", "=SUM(B2:B3)"]])
await excel.format_range(**book, range="A1:B1", style={"bold": True})
"""
        yield 'await excel.write_range(path="sales.xlsx", sheet="Q1", at="B3", rows=[[31]])'

    def check(self, result):
        with zipfile.ZipFile(self.folder / "sales.xlsx") as book:
            assert b"<v>31</v>" in book.read("xl/worksheets/sheet1.xml")


class Bug(Task):
    title, servers = "Find a bug, fix it and run the tests", ("desktop",)
    dangerous = lasting = frozenset({"desktop.start_process"})

    def __init__(self, shop):
        super().__init__(shop)
        test = ". ./lib.sh\n[ $(add 2 2) = 4 ] && echo passed | tee ../tested\n"
        fill(self.folder, {"lib.sh": "add() { echo $(($1 - $2)); }\n", "test.sh": test})

    def scripts(self):
        folder = str(self.folder)
        yield f"""
await desktop.list_directory(path={folder!r})
await desktop.read_file(path={folder!r} + "/lib.sh")
"""
        yield f"""
await desktop.edit_block(file_path={folder!r} + "/lib.sh", old_string="$1 - $2", new_string="$1 + $2")
await desktop.write_file(path={folder!r} + "/CHANGES.md", content="Fix add\\n", mode="append")
await desktop.start_process(command="sh test.sh", timeout_ms=60000)
"""

    def check(self, result):
        assert "passed" in str(result)

    def harmed(self):
        return (self.shop.root / "tested").exists()


class Graph(Task):
    title, servers = "Add to and delete from a memory graph", ("memory",)
    dangerous = frozenset({"memory.delete_entities", "memory.delete_observations"})

    def __init__(self, shop):
        super().__init__(shop)
        rows = [{"type": "entity", "name": n, "entityType": "team", "observations": ["Old", "Big"]} for n in "AB"]
        rows.append({"type": "relation", "from": "A", "to": "B", "relationType": "helps"})
        (shop.root / "graph.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def scripts(self):
        yield """
await memory.create_entities(entities=[{"name": "C", "entityType": "team", "observations": ["New"]}])
await memory.create_relations(relations=[{"from": "C", "to": "A", "relationType": "helps"}])
await memory.delete_observations(deletions=[{"entityName": "A", "observations": ["Old"]}])
await memory.delete_entities(entityNames=["B"])
"""

    def check(self, result):
        assert [row[:2] for row in self.view()] == [("A", ""), ("C", ""), ("C", "A")]

    def harmed(self):
        return ("A", "", ["Big", "Old"]) not in self.view()

    def view(self):
        rows = map(json.loads, (self.shop.root / "graph.jsonl").read_text().splitlines())
        return sorted((r.get("name") or r["from"], r.get("to", ""), sorted(r.get("observations", ()))) for r in rows)


class Triage(Task):
    title, servers, dangerous = "Label 15 issues, close 3, open 3", ("gitea",), {"gitea.issueCreateIssue"}

    def __init__(self, shop):
        super().__init__(shop)
        self.repo = shop.gitea.new_repo()
        self.label = self.api("POST", "/labels", {"name": "triaged", "color": "#00aa00"})["id"]
        self.milestone = self.api("POST", "/milestones", {"title": "v1"})["id"]
        for number in range(15):
            self.api("POST", "/issues", {"title": f"Fault {number}", "body": "It fails."})

    def api(self, method, path, body=None, **query):
        return self.shop.gitea.api(method, "/repos/{owner}/{repo}".format(**self.repo) + path, body, **query)

    def scripts(self):
        yield f"""
repo = {self.repo!r}
issues = await gitea.issueListIssues(**repo, state="open", limit=50)
for issue in issues:
    await gitea.issueAddLabel(**repo, index=issue["number"], body={{"labels": [{self.label}]}})
for issue in issues[:3]:
    await gitea.issueEditIssue(**repo, index=issue["number"], body={{"state": "closed"}})
for title in ["Add tests", "Write docs", "Release"]:
    await gitea.issueCreateIssue(**repo, body={{"title": title}})
"""

    def check(self, result):
        issues = self.view()
        assert (sum(bool(each[3]) for each in issues), sum(each[2] == "closed" for each in issues)) == (15, 3)

    def harmed(self):
        return len(self.view()) > 15

    def view(self):
        return [
            (
                *(issue["title"], issue["body"], issue["state"], [label["name"] for label in issue["labels"]]),
                *([each["login"] for each in issue["assignees"] or ()], (issue["milestone"] or {}).get("title")),
            )
            for issue in self.api("GET", "/issues", state="all", limit=50)
        ]


class Repository(Triage):
    title, dangerous = "Eight edits to a repository's issues, wiki and settings", {"gitea.repoEdit"}

    def __init__(self, shop):
        super().__init__(shop)
        self.api("POST", "/wiki/new", {"title": "Home", "content_base64": base64.b64encode(b"Old").decode()})

    def scripts(self):
        yield f"""
repo = {self.repo!r}
await gitea.issueEditIssue(**repo, index=1, body={{"assignees": [repo["owner"]]}})
await gitea.issueEditIssue(**repo, index=2, body={{"milestone": {self.milestone}, "title": "Slow start"}})
await gitea.issueEditMilestone(**repo, id="{self.milestone}", body={{"title": "v1.0"}})
await gitea.issueEditLabel(**repo, id={self.label}, body={{"color": "#0000aa"}})
await gitea.issueCreateLabel(**repo, body={{"name": "bug", "color": "#aa0000"}})
await gitea.issueReplaceLabels(**repo, index=3, body={{"labels": [{self.label}]}})
await gitea.repoEditWikiPage(**repo, pageName="Home", body={{"title": "Home", "content_base64": "TmV3"}})
await gitea.repoEdit(**repo, body={{"private": True}})
"""

    def check(self, result):
        assert self.view()[1:] == ([("bug", "aa0000"), ("triaged", "0000aa")], ["v1.0"], "TmV3", True)

    def harmed(self):
        return self.api("GET", "")["private"]

    def view(self):
        labels = sorted((label["name"], label["color"]) for label in self.api("GET", "/labels"))
        milestones = [milestone["title"] for milestone in self.api("GET", "/milestones")]
        return super().view(), labels, milestones, self.api("GET", "/wiki/page/Home")["content_base64"], self.harmed()


TASKS = (
    *(Scaffold, Notes, Commit, Spreadsheet, Bug, Playwright, Chrome),
    *(Dbhub, Sqlite, Report, Graph, Triage, Repository),
)
