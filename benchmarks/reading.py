"""The time and memory that reading a file takes, at 100,000 and at 1,000,000 rows."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
from openpyxl import Workbook

# A child's ru_maxrss starts at its parent's, so the reader reports its own peak.
READ = """
import pathlib, re, sys, time
from rejoinder_build.readers import Columns, read_corpus
read_corpus([pathlib.Path(sys.argv[1])], Columns(assistant=("Shop",)), every_override=False)
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(f"{time.process_time():6.1f} s of CPU {int(peak) * 1024 / 1e6:6.0f} MB")
"""


def question(n):
    return f"Where has order {n} got to, and will it be here by Friday?"


def answer(n):
    return f"Order {n} left our warehouse today, and should reach you in two days."


def messages(rows):
    """Each with its number, whether it is the customer's, its time and its text."""
    for n in range(rows):
        sent = datetime(2025, 1, 1) + timedelta(seconds=20 * n)
        yield n, n % 2 == 0, sent, answer(n) if n % 2 else question(n)


def pairs(rows):
    return ((question(n), answer(n)) for n in range(rows))


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def write_text(path, pieces):
    with path.open("w") as file:
        file.writelines(pieces)


def faq(path, rows):
    write_table(path, ["question", "answer"], pairs(rows))


def desk(path, rows):
    header = ["ticket_id", "author_type", "public", "created_at", "body"]
    cells = (
        (n // 6, "end user" if asks else "agent", n % 50 != 1, sent, f"<p>{text}</p>")
        for n, asks, sent, text in messages(rows)
    )
    write_table(path, header, cells)


def tweets(path, rows):
    header = ["tweet_id", "author_id", "inbound", "created_at", "text", "in_response_to_tweet_id"]
    stamp = "%a %b %d %H:%M:%S +0000 %Y"
    cells = (
        (
            n,
            n // 4 if asks else "Shop",
            asks,
            f"{sent:{stamp}}",
            f"@a {text}",
            n - 1 if n % 4 else "",
        )
        for n, asks, sent, text in messages(rows)
    )
    write_table(path, header, cells)


def json_lines(path, rows):
    def log(start):
        turns = [(("user", question(n)), ("assistant", answer(n))) for n in range(start, start + 3)]
        return {"messages": [{"role": r, "content": text} for pair in turns for r, text in pair]}

    write_text(path, (f"{json.dumps(log(start))}\n" for start in range(0, rows, 6)))


def whatsapp(path, rows):
    lines = (
        f"{sent:%d/%m/%Y, %H:%M} - {'Ada' if asks else 'Shop'}: {text}\n"
        for _, asks, sent, text in messages(rows)
    )
    write_text(path, lines)


def labelled(path, rows):
    write_text(path, (f"Q: {q}\nA: {a}\n" for q, a in pairs(rows // 2)))


def markdown(path, rows):
    write_text(path, (f"## {q}\n{a}\n" for q, a in pairs(rows // 2)))


def parquet(path, rows):
    faq(path.with_suffix(".csv"), rows)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(path.with_suffix(".csv")), path)


def workbook(path, rows):
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(("question", "answer"))
    for pair in pairs(rows):
        sheet.append(pair)
    book.save(path)


WRITERS = {
    "faq.csv": faq,
    "desk.csv": desk,
    "tweets.csv": tweets,
    "logs.jsonl": json_lines,
    "whatsapp.txt": whatsapp,
    "labelled.txt": labelled,
    "faq.md": markdown,
    "faq.parquet": parquet,
    "faq.xlsx": workbook,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help=f"any of {', '.join(WRITERS)}; default: all")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    for name in arguments.files or WRITERS:
        for rows in arguments.rows:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, name)
                WRITERS[name](path, rows)
                print(f"{name:<14}{rows:>10,} rows", end=" ", flush=True)
                subprocess.run([sys.executable, "-c", READ, path], check=True)


if __name__ == "__main__":
    main()
