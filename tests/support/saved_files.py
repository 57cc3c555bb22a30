"""Tables as people save them."""

import io

import pandas as pd


def text(table, **options):
    return table.to_csv(index=False, **options)


def with_row(table, position, line):
    lines = text(table).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return content.getvalue()
