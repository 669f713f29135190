"""Small files, built in memory."""

import csv
import io
import json

import openpyxl


def as_csv(rows, delimiter=",", encoding="utf-8", ending="\r\n"):
    buffer = io.StringIO(newline="")
    csv.writer(buffer, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return buffer.getvalue().encode(encoding)


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
