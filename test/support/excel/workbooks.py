# Workbooks by other programs than ours: python3 workbooks.py openpyxl|xlsxwriter|read CELLS_JSON WORKBOOK
# A cell is null, a boolean, a text, or a pair of a type and its text.
import datetime, decimal, json, re, sys

action, cells_path, workbook_path = sys.argv[1:]
PARSERS = {"number": float, "date": datetime.date.fromisoformat, "datetime": datetime.datetime.fromisoformat,
           "time": datetime.time.fromisoformat, "duration": lambda text: datetime.timedelta(seconds=float(text))}
FORMATS = {"number": "General", "date": "d-mmm-yy", "datetime": "m/d/yy h:mm", "time": "h:mm AM/PM", "duration": "[h]:mm"}


def value_of(cell):
    return PARSERS[cell[0]](cell[1]) if isinstance(cell, list) else cell


def cell_of(cell):
    value = cell.value
    if cell.data_type == "f":
        return ["formula", value]
    if isinstance(value, str):
        # openpyxl leaves Excel's codes to its caller.
        return re.sub("_x([0-9A-F]{4})_", lambda match: chr(int(match[1], 16)), value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        return ["number", format(decimal.Decimal(repr(value)), "f")]
    if isinstance(value, datetime.timedelta):
        return ["duration", str(value.total_seconds())]
    if isinstance(value, datetime.datetime) and "h" not in cell.number_format:
        value = value.date()
    return [type(value).__name__, str(value)]


if action == "read":
    import openpyxl
    sheets = {sheet.title: [[cell_of(cell) for cell in row] for row in sheet.iter_rows()]
              for sheet in openpyxl.load_workbook(workbook_path)}
    json.dump(sheets, open(cells_path, "w"))
    sys.exit()

given = json.load(open(cells_path, encoding="utf-8"))
if action == "openpyxl":
    import openpyxl
    book = openpyxl.Workbook(iso_dates=given.get("hasIsoDates", False))
    if given.get("is1904"):
        book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for row in given["rows"]:
        book.active.append([value_of(cell) for cell in row])
    book.save(workbook_path)
else:
    import xlsxwriter
    with xlsxwriter.Workbook(workbook_path, {"date_1904": given.get("is1904", False)}) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": code}) for kind, code in FORMATS.items()}
        for row, cells in enumerate(given["rows"]):
            for column, cell in enumerate(cells):
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                write(row, column, value_of(cell), formats[cell[0]] if isinstance(cell, list) else None)
