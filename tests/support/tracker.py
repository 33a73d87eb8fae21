"""A small service in memory, with the habits of real ones that make an undo hard."""

import copy
import itertools

import toolcrib
from tests.support.desk import NUMBER, TEXT, takes
from toolcrib.testing import FakeConnector

PEOPLE = {"1201": "Robin", "1202": "Kim"}
TEXTS = {"type": "array", "items": TEXT}


class Tracker(FakeConnector):
    def __init__(self):
        super().__init__("t")
        task = {"id": 90, "number": 1, "title": "One", "assignee": "1201", "labels": ["old"], "pinned": False}
        self.tasks, self.pages, self._numbers = {1: task}, {"Home": "Hello", "Other": "Theirs"}, itertools.count(2)
        fields = {"title": TEXT, "assignee": TEXT, "callback": TEXT}
        for handler, schema in {
            self.get_task: takes(number=NUMBER),
            self.update_task: takes(fields, number=NUMBER, **fields),
            self.create_task: takes(title=TEXT),
            self.delete_task: takes(number=NUMBER),
            self.add_task_labels: takes(number=NUMBER, labels=TEXTS),
            self.remove_task_label: takes(number=NUMBER, name=TEXT),
            self.pin_task: takes(number=NUMBER),
            self.unpin_task: takes(number=NUMBER),
            self.get_page: takes(name=TEXT),
            self.update_page: takes(("title", "body"), name=TEXT, title=TEXT, body=TEXT),
            self.create_page: takes(name=TEXT, body=TEXT),
            self.delete_page: takes(name=TEXT),
        }.items():
            self.add(handler.__name__, lambda given, handler=handler: handler(**given) or {}, input_schema=schema)

    def view(self):
        return copy.deepcopy((self.tasks, self.pages))

    def get_task(self, number):
        if number not in self.tasks:
            raise LookupError("not found")
        task = copy.deepcopy(self.tasks[number])
        return {"callback": "", **task, "assignee": {"name": PEOPLE[task["assignee"]], "gid": task["assignee"]}}

    def update_task(self, number, **fields):
        self.tasks[number] |= fields

    def create_task(self, title):
        """It gives back a task of the same title, and each id is another task's number."""
        number = next((key for key, task in self.tasks.items() if task["title"] == title), None) or next(self._numbers)
        new = {"id": number - 1, "number": number, "title": title, "assignee": "1201", "labels": [], "pinned": False}
        self.tasks.setdefault(number, new)
        return self.get_task(number)

    def delete_task(self, number):
        del self.tasks[number]

    def add_task_labels(self, number, labels):
        self.tasks[number]["labels"] = sorted({*self.tasks[number]["labels"], *labels})

    def remove_task_label(self, number, name):
        self.tasks[number]["labels"].remove(name)

    def pin_task(self, number):
        self.tasks[number]["pinned"] = True

    def unpin_task(self, number):
        self.tasks[number]["pinned"] = False

    def get_page(self, name):
        if name not in self.pages:
            raise LookupError("not found")
        return {"name": name, "title": name, "body": self.pages[name]}

    def update_page(self, name, title=None, body=""):
        del self.pages[name]
        self.pages[title or name] = body
        return self.get_page(title or name)

    def create_page(self, name, body):
        self.pages[name] = body

    def delete_page(self, name):
        del self.pages[name]


async def write(gateway, path, **arguments):
    """Gives the question that it raised, if any."""
    try:
        await gateway.invoke_tool(path, arguments)
    except toolcrib.ApprovalRequired as waiting:
        [question] = await gateway.approvals()
        await gateway.approve(waiting.run_id)
        assert (await gateway.resume(waiting.run_id)).status == "completed"
        return question
    return None
