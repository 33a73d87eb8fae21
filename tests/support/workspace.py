"""The folder and the knowledge graph that every task starts from."""

import base64
import json
import shutil
from pathlib import Path

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

FILES = {
    "sales.csv": """\
date,customer,region,product,units,price
2024-01-05,c1,North,"Widget, large",3,19.99
2024-01-20,c2,South,Gadget,1,250.00
2024-02-02,c1,North,Gadget,2,250.00
2024-02-14,c3,East,"Widget, large",10,19.99
""",
    "customers.csv": "id,name,active\nc1,Acme,true\nc2,Bolt,false\nc3,Cove,true\n",
    "people.csv": "name,role,team\nEve,Engineer,Core\nFay,Designer,Core\n",
    "base.json": '{"db": {"host": "a", "port": 1}, "debug": false}',
    "prod.json": '{"db": {"host": "b"}, "workers": 4}',
    "invoices.json": json.dumps(
        [
            {"id": "A", "due": "2024-02-01", "amount": 1234.5, "paid": False},
            {"id": "B", "due": "2024-01-10", "amount": 99, "paid": True},
            {"id": "C", "due": "2024-02-20", "amount": 10000.25, "paid": False},
            {"id": "D", "due": "2024-04-01", "amount": 5, "paid": False},
        ]
    ),
    "README.md": "# Demo\n\n## Getting Started\nSee [the guide](docs/guide.md).\n\n### What's new?\nNothing.\n",
    "docs/guide.md": """\
# Guide
Deploy the server, then deploy the client. The server needs [setup](./setup.md).
Back to [home](../README.md). Deploy help: Ann@example.com, bob@example.org,
https://docs.example.com/a?x=1 and [status](https://status.example.org/now).
""",
    "src/a.py": "def get_user():\n    pass  # TODO: cache\n",
    "src/b.py": "from a import get_user\n# FIXME handle errors\nget_user()\nget_users = 1\n",
    "inbox/a.txt": "same",
    "inbox/b.txt": "same",
    "inbox/c.pdf": "other",
    "app.log": """\
2024-03-01T10:00:00Z INFO GET /a 100ms
2024-03-01T10:00:05Z ERROR timeout for user 17 900ms
2024-03-01T10:00:09Z WARN GET /b 300ms
2024-03-01T10:07:09Z ERROR timeout for user 23 500ms
2024-03-01T10:07:30Z ERROR disk full 200ms
""",
    "events.jsonl": "".join(
        json.dumps({"id": i, "user": f"u{i % 7}", "kind": "view" if i % 4 else "buy", "value": i % 10}) + "\n"
        for i in range(5000)
    ),
}

ENTITIES = [
    ("Alice", "person", ["Likes tea"]),
    ("Bob", "person", []),
    ("Carol", "person", []),
    ("Apollo", "project", ["Due in May"]),
    ("Zed", "person", []),
]
RELATIONS = [("Alice", "manages", "Bob"), ("Bob", "works_on", "Apollo"), ("Carol", "works_on", "Apollo")]


def reset(root: Path, graph: Path) -> None:
    for child in root.iterdir():
        shutil.rmtree(child) if child.is_dir() else child.unlink()
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    (root / "dot.png").write_bytes(PNG)
    rows = [{"type": "entity", "name": n, "entityType": t, "observations": o} for n, t, o in ENTITIES]
    rows += [{"type": "relation", "from": a, "relationType": r, "to": b} for a, r, b in RELATIONS]
    graph.write_text("\n".join(map(json.dumps, rows)))
