# ConnectorX and pyarrow as a baseline: python3 connectorx-program.py URL PARTITIONS FILE
import sys

import connectorx
import pyarrow.parquet

url, partitions, file = sys.argv[1:]
table = connectorx.read_sql(
    url, "select * from orders", return_type="arrow", partition_on="id", partition_num=int(partitions)
)
pyarrow.parquet.write_table(table, file, compression="snappy")
