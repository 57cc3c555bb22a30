from .files.table import TableFile as TableFile
from .files.table import read_table_file as read_table_file
