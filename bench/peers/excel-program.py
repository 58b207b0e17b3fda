# Plain scripts on Python's libraries for Excel: python3 excel-program.py LIBRARY-ACTION INPUT OUTPUT NULL_TEXT
import csv, datetime, sys

program, given, output, null_text = sys.argv[1:]
PARSERS = [int, int, str, float, float, datetime.datetime.fromisoformat, datetime.date.fromisoformat, str, str, str]


def csv_rows():
    with open(given, newline="", encoding="utf-8") as file:
        for row in csv.reader(file):
            yield [None if text == null_text else parse(text) for parse, text in zip(PARSERS, row)]


def write_csv(rows):
    with open(output, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


if program == "openpyxl-read":
    import openpyxl
    write_csv(openpyxl.load_workbook(given, read_only=True, data_only=True).active.iter_rows(values_only=True))
elif program == "calamine-read":
    from python_calamine import CalamineWorkbook
    write_csv(CalamineWorkbook.from_path(given).get_sheet_by_index(0, load_merged_cells=False).iter_rows())
elif program == "openpyxl-write":
    import openpyxl
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in csv_rows():
        sheet.append(row)
    book.save(output)
else:
    # Without constant memory it writes shared strings, as Excel does.
    import xlsxwriter
    options = {"constant_memory": program == "xlsxwriter-write", "strings_to_urls": False, "strings_to_formulas": False,
               "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(output, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(csv_rows()):
            sheet.write_row(number, 0, row)
