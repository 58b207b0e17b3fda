"""Python's sqlite3 and csv, as a baseline and as an independent reader: sqlite.py ACTION DATABASE FILE"""

import csv
import sqlite3
import sys

action, database, path = sys.argv[1:]
db = sqlite3.connect(database)
CONVERTERS = {"double": float, "boolean": lambda text: text == "true"}


def insert(convert):
    with open(path, newline="", encoding="utf-8") as file:
        rows = csv.reader(file)
        marks = ",".join("?" * len(next(rows)))
        db.executemany(f"insert into wide values ({marks})", convert(rows))


def exactly(rows):
    """SQLite's own reading of a float may be off in its last bit."""
    converters = [CONVERTERS.get(column[2], str) for column in db.execute("pragma table_info(wide)")]
    return ([convert(cell) if cell else None for convert, cell in zip(converters, row)] for row in rows)


def dump():
    with open(path, "w", newline="", encoding="utf-8") as file:
        rows = db.execute("select * from wide")
        writer = csv.writer(file)
        writer.writerow(column[0] for column in rows.description)
        writer.writerows(rows)


def run():
    with open(path, encoding="utf-8") as file:
        db.executescript("begin;" + file.read().replace("\ncommit;\n", "\n"))


{"load": lambda: insert(iter), "load-exactly": lambda: insert(exactly), "dump": dump, "run": run}[action]()
db.commit()
