"""Gitea: every operation that is classed undoable, the everyday creates and deletes, and writes that must ask."""

import base64
import contextlib
import itertools

from benchmarks.round_trips import Case, Service
from tests.support.gitea import running_gitea

# Files and wiki pages go back by a new commit, so their history grows.
_STAMPS = """created created_at updated updated_at closed_at published_at last_login last_commit last_commit_sha
last_committer_date last_author_date commit_count size"""


@contextlib.contextmanager
def running():
    with running_gitea() as gitea:
        service = Service(gitea.http, gitea.connector_toml("api"), frozenset(_STAMPS.split()))
        service.gitea = gitea
        yield service


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Repository:
    def __init__(self, service):
        self.service, self.names = service, service.gitea.new_repo()
        self.route = "/repos/{owner}/{repo}".format(**self.names)
        self._numbers = itertools.count()

    def case(self, kind, tool, views, body=None, no_op=False, **place):
        arguments = self.names | place | ({} if body is None else {"body": body})
        return Case(kind, tool, arguments, [self.route + view for view in views.split(" ")], no_op)

    def name(self):
        return f"thing-{next(self._numbers)}"

    def post(self, route, **body):
        return self.service.api("POST", self.route + route, body)

    def put(self, route, **body):
        return self.service.api("PUT", self.route + route, body)

    def attach(self, route):
        return self.service.api("POST", f"{self.route}{route}/assets", files={"attachment": ("a.txt", b"text")})["id"]

    def label(self, **more):
        return self.post("/labels", **{"name": self.name(), "color": "#aa0000", **more})


def cases(service):
    for part in (issues, labels, milestones, comments, pulls, releases, code, wiki, settings, people):
        yield from part(Repository(service), service.gitea)


def issues(repo, gitea):
    bob = gitea.new_user()
    repo.put(f"/collaborators/{bob}", permission="write")
    first, second = (repo.post("/milestones", title=repo.name())["id"] for _ in range(2))
    full = {
        "body": "Text",
        "assignees": [gitea.user],
        "milestone": first,
        "due_date": "2031-01-02T23:59:59Z",
        "ref": "main",
    }
    edits = [
        {"title": "New"},
        {"body": "Other"},
        {"state": "closed"},
        {"assignees": [bob]},
        {"assignee": bob},
        {"milestone": second},
        {"due_date": "2032-03-04T00:00:00Z"},
        {"ref": "other"},
    ]
    emptyings = [{"assignees": []}, {"milestone": 0}, {"unset_due_date": True}, {"body": ""}]
    midnight = full | {"due_date": "2031-01-02T00:00:00Z"}
    for fields, changes in (({}, edits), (full, edits + emptyings), (midnight, edits[6:7])):
        for body in changes:
            index = repo.post("/issues", title="Old", **fields)["number"]
            yield repo.case("edit", "issueEditIssue", f"/issues/{index}", body, index=index)
    yield repo.case("create", "issueCreateIssue", "/issues?state=all", {"title": "Old", "milestone": first})
    index, other = (repo.post("/issues", title=repo.name())["number"] for _ in range(2))
    issue, on = f"/issues/{index}", {"index": index}
    link = repo.names | {"index": other}
    pairs = [
        ("pinIssue", "unpinIssue", "POST", "/pin", "", None, None),
        ("issueLockIssue", "issueUnlockIssue", "PUT", "/lock", "", {}, None),
        (
            "issuePostIssueReaction",
            "issueDeleteIssueReaction",
            "POST",
            "/reactions",
            "/reactions",
            *[{"content": "+1"}] * 2,
        ),
        (
            "issueCreateIssueDependencies",
            "issueRemoveIssueDependencies",
            "POST",
            "/dependencies",
            "/dependencies",
            link,
            link,
        ),
    ]
    for add, remove, method, route, view, body, removal in pairs:
        place = {"index": str(index)} if "Dependencies" in add else on
        yield repo.case("create", add, issue + view, body, **place)
        repo.service.api(method, repo.route + issue + route, body)
        yield repo.case("delete", remove, issue + view, removal, **place)
    yield repo.case("create", "issueAddTime", f"{issue}/times", {"time": 60}, **on)
    asset = repo.attach(issue)
    upload = {"attachment": {"text": "more", "filename": "b.txt"}}
    yield repo.case("create", "issueCreateIssueAttachment", f"{issue}/assets", upload, **on)
    yield repo.case("edit", "issueEditIssueAttachment", f"{issue}/assets", {"name": "c.txt"}, attachment_id=asset, **on)
    yield repo.case("delete", "issueDeleteIssueAttachment", f"{issue}/assets", attachment_id=asset, **on)
    yield repo.case("delete", "issueDelete", "/issues?state=all", index=repo.post("/issues", title="Old")["number"])


def labels(repo, gitea):
    kept, new, scoped, rival = repo.label(), repo.label(), *(repo.label(name=f"kind/{x}", exclusive=True) for x in "ab")
    index = repo.post("/issues", title="Old", labels=[kept["id"], scoped["id"]])["number"]
    view, on = f"/issues/{index}/labels /labels", {"index": index}
    for given in ([new["id"]], [new["name"], kept["name"]], [rival["id"]]):
        yield repo.case("edit", "issueAddLabel", view, {"labels": given}, **on)
    yield repo.case("edit", "issueAddLabel", view, {"labels": [kept["id"]]}, no_op=True, **on)
    for given in ([new["id"]], [new["name"]], []):
        yield repo.case("edit", "issueReplaceLabels", view, {"labels": given}, **on)
    yield repo.case("delete", "issueRemoveLabel", view, id=kept["id"], **on)
    yield repo.case("delete", "issueClearLabels", view, **on)
    for name in ("fresh", kept["name"]):
        yield repo.case("create", "issueCreateLabel", view, {"name": name, "color": "#00aa00"})
    for body in ({"name": "renamed"}, {"color": "#0000AA"}, {"description": "Text"}, {"is_archived": True}):
        yield repo.case("edit", "issueEditLabel", view, body, id=kept["id"])
    yield repo.case("delete", "issueDeleteLabel", view, id=kept["id"])
    repo.put("/topics", topics=["one", "two"])
    yield repo.case("edit", "repoUpdateTopics", "/topics", {"topics": ["two", "three"]})
    yield repo.case("edit", "repoAddTopic", "/topics", topic="four")
    yield repo.case("edit", "repoAddTopic", "/topics", topic="one", no_op=True)
    yield repo.case("delete", "repoDeleteTopic", "/topics", topic="one")


def milestones(repo, gitea):
    view = "/milestones?state=all"
    yield repo.case("create", "issueCreateMilestone", view, {"title": "New"})
    for fields in ({}, {"description": "Text", "due_on": "2031-01-02T23:59:59Z"}):
        for body in (
            {"title": repo.name()},
            {"description": "Other"},
            {"state": "closed"},
            {"due_on": "2032-03-04T00:00:00Z"},
        ):
            made = repo.post("/milestones", title=repo.name(), **fields)
            yield repo.case("edit", "issueEditMilestone", view, body, id=str(made["id"]))
    yield repo.case("edit", "issueEditMilestone", view, {"title": "By name"}, id=made["title"])
    yield repo.case("delete", "issueDeleteMilestone", view, id=str(made["id"]))


def comments(repo, gitea):
    index = repo.post("/issues", title="Old")["number"]
    comment, view = repo.post(f"/issues/{index}/comments", body="One")["id"], f"/issues/{index}/comments"
    asset = repo.attach(f"/issues/comments/{comment}")
    yield repo.case("create", "issueCreateComment", view, {"body": "One"}, index=index)
    yield repo.case("edit", "issueEditComment", view, {"body": "Two"}, id=comment)
    yield repo.case("edit", "issueEditIssueCommentAttachment", view, {"name": "b.txt"}, id=comment, attachment_id=asset)
    yield repo.case(
        "create", "issuePostCommentReaction", f"/issues/comments/{comment}/reactions", {"content": "heart"}, id=comment
    )
    yield repo.case("delete", "issueDeleteComment", view, id=comment)


def pulls(repo, gitea):
    repo.post("/contents/a.txt", content=encoded("a"), new_branch="work")
    repo.post("/branches", new_branch_name="other")
    label, milestone = repo.label()["id"], repo.post("/milestones", title="One")["id"]
    index = repo.post("/pulls", title="Old", body="Text", head="work", base="main")["number"]
    edits = [{"title": "New"}, {"body": "Other"}, {"state": "closed"}, {"labels": [label]}, {"assignees": [gitea.user]}]
    for body in (*edits, {"milestone": milestone}, {"due_date": "2032-03-04T00:00:00Z"}):
        yield repo.case("edit", "repoEditPullRequest", f"/issues/{index}", body, index=index)
    yield repo.case("create", "repoCreatePullRequest", "/pulls", {"title": "New", "head": "work", "base": "other"})
    repo.post("/branches", new_branch_name="third")
    yield repo.case("harmful", "repoEditPullRequest", f"/pulls/{index}", {"base": "third"}, index=index)


def releases(repo, gitea):
    view = "/releases /tags"
    release = repo.post("/releases", tag_name="v1", name="One", body="Text")["id"]
    for body in ({"name": "Two"}, {"body": "Other"}, {"prerelease": True}):
        yield repo.case("edit", "repoEditRelease", view, body, id=release)
    asset = repo.attach(f"/releases/{release}")
    yield repo.case("edit", "repoEditReleaseAttachment", view, {"name": "b.txt"}, id=release, attachment_id=asset)
    yield repo.case("edit", "repoEditRelease", view, {"tag_name": "v1.1"}, id=release)
    bare = repo.post("/releases", tag_name="v2", name="Bare", draft=True)["id"]
    yield repo.case("edit", "repoEditRelease", view, {"body": "Text"}, id=bare)
    yield repo.case("harmful", "repoEditRelease", view, {"draft": False}, id=bare)
    yield repo.case("create", "repoCreateRelease", view, {"tag_name": "v3", "name": "Three", "draft": True})
    yield repo.case("create", "repoCreateRelease", view, {"tag_name": "v4", "name": "Four"})
    yield repo.case("create", "repoCreateTag", view, {"tag_name": "t1"})
    repo.post("/tags", tag_name="t2")
    yield repo.case("delete", "repoDeleteTag", view, tag="t2")
    yield repo.case("delete", "repoDeleteRelease", view, id=repo.post("/releases", tag_name="v5", name="Five")["id"])


def code(repo, gitea):
    repo.post("/contents/a.txt", content=encoded("a"), new_branch="work")
    yield repo.case("create", "repoCreateBranch", "/branches", {"new_branch_name": "feature/new"})
    yield repo.case("edit", "repoRenameBranch", "/branches", {"name": "renamed"}, branch="work")
    yield repo.case("delete", "repoDeleteBranch", "/branches", branch="work")
    for branch, path in (("main", "README.md"), ("work", "a.txt")):
        view, on = f"/contents?ref={branch}", {"branch": branch, "message": "Change"}
        sha = {"sha": gitea.api("GET", f"{repo.route}/contents/{path}", ref=branch)["sha"]}
        yield repo.case("create", "repoCreateFile", view, on | {"content": encoded("b")}, filepath="docs/b.txt")
        yield repo.case("edit", "repoUpdateFile", view, on | sha | {"content": encoded("c")}, filepath=path)
        yield repo.case("delete", "repoDeleteFile", view, on | sha, filepath=path)


def wiki(repo, gitea):
    view = "/wiki/pages /wiki/page/My-Page"
    repo.post("/wiki/new", title="Home", content_base64=encoded("Home"))
    repo.post("/wiki/new", title="My Page", content_base64=encoded("One"))
    text, on = {"content_base64": encoded("Two")}, {"pageName": "My-Page"}
    yield repo.case("create", "repoCreateWikiPage", view, text | {"title": "New Page"})
    for body in (
        text,
        text | {"title": "My Page", "message": "Why"},
        text | {"title": "Other Name"},
        {"title": "Bare"},
    ):
        yield repo.case("edit", "repoEditWikiPage", view, body, **on)
    yield repo.case("delete", "repoDeleteWikiPage", view, **on)


def settings(repo, gitea):
    for body in ({"description": "Text"}, {"has_wiki": False}, {"name": "renamed"}):
        yield repo.case("edit", "repoEdit", "", body)
    yield repo.case("harmful", "repoEdit", "", {"private": True})
    hook = {"url": f"{gitea.url}/one", "content_type": "json"}
    made = repo.post("/hooks", type="gitea", config=hook, active=False, events=["push"])["id"]
    yield repo.case("harmful", "repoEditHook", "/hooks", {"config": hook | {"url": f"{gitea.url}/two"}}, id=made)
    yield repo.case("harmful", "repoCreateHook", "/hooks", {"type": "gitea", "config": hook})
    yield repo.case("harmful", "repoEditGitHook", "/hooks/git", {"content": "#!/bin/sh\ntrue\n"}, id="update")
    repo.post("/actions/variables/ONE", value="1")
    view = "/actions/variables"
    yield repo.case("create", "createRepoVariable", view, {"value": "2"}, variablename="TWO")
    yield repo.case("harmful", "updateRepoVariable", view, {"value": "3"}, variablename="ONE")
    yield repo.case("delete", "deleteRepoVariable", view, variablename="ONE")
    yield repo.case("harmful", "repoCreateBranchProtection", "/branch_protections", {"rule_name": "main"})
    fields = {"name": "App", "redirect_uris": [f"{gitea.url}/back"]}
    app = gitea.api("POST", "/user/applications/oauth2", fields)["id"]
    yield Case(
        "harmful",
        "userUpdateOAuth2Application",
        {"id": app, "body": fields | {"name": "New"}},
        ["/user/applications/oauth2"],
    )
    yield Case("create", "createCurrentUserRepo", {"body": {"name": "fresh"}}, ["/repos/ada/fresh", repo.route])
    yield Case("edit", "updateUserSettings", {"body": {"location": "Here"}}, ["/user/settings"])


def people(repo, gitea):
    bob, org = gitea.new_user(), gitea.api("POST", "/orgs", {"username": "guild", "description": "Old"})["name"]
    yield repo.case("harmful", "repoAddCollaborator", "/collaborators", {"permission": "read"}, collaborator=bob)
    repo.put(f"/collaborators/{bob}", permission="read")
    view = f"/collaborators/{bob}/permission"
    yield repo.case("harmful", "repoAddCollaborator", view, {"permission": "admin"}, collaborator=bob)
    yield repo.case("harmful", "repoDeleteCollaborator", view, collaborator=bob)
    yield Case("harmful", "userBlockUser", {"username": gitea.new_user()}, ["/user/blocks"])
    for add, remove, route, names in (
        ("userCurrentPutStar", "userCurrentDeleteStar", "/user/starred", repo.names),
        ("userCurrentPutFollow", "userCurrentDeleteFollow", "/user/following", {"username": bob}),
    ):
        yield Case("create", add, names, [route])
        gitea.api("PUT", "/".join((route, *names.values())))
        yield Case("delete", remove, names, [route])
    yield Case("create", "orgCreate", {"body": {"username": "club"}}, ["/orgs"])
    yield Case("edit", "orgEdit", {"org": org, "body": {"location": "Here"}}, ["/orgs"])
    label, view = (
        gitea.api("POST", f"/orgs/{org}/labels", {"name": "one", "color": "#aa0000"})["id"],
        [f"/orgs/{org}/labels"],
    )
    yield Case("create", "orgCreateLabel", {"org": org, "body": {"name": "two", "color": "#00aa00"}}, view)
    yield Case("edit", "orgEditLabel", {"org": org, "id": label, "body": {"name": "three"}}, view)
    team = {"name": "readers", "permission": "read", "units": ["repo.code"]}
    yield Case("create", "orgCreateTeam", {"org": org, "body": team}, [f"/orgs/{org}/teams/search?q=read"])
    made = gitea.api("POST", f"/orgs/{org}/teams", team)["id"]
    member = {"id": made, "username": bob}
    yield Case("harmful", "orgAddTeamMember", member, [f"/teams/{made}/members"])
    gitea.api("PUT", f"/teams/{made}/members/{bob}")
    yield Case("harmful", "orgRemoveTeamMember", member, [f"/teams/{made}/members"])
