import sys

import pandas, sqlalchemy

host, port, name = sys.argv[1:]
engine = sqlalchemy.create_engine(f"postgresql://postgres@{host}:{port}/{name}", pool_pre_ping=True)

frame = pandas.DataFrame({
    "n": [1, 2, 3],
    "Ratio": [0.5, None, 1e30],
    "name": ["a", None, "it's"],
    "flag": [True, False, True],
    "at": pandas.to_datetime(["2024-01-01 10:00", None, "2024-03-01 00:00"]),
    "zoned": pandas.to_datetime(["2024-01-01 10:00", None, "2024-03-01 00:00"], utc=True),
})
frame.to_sql("frame", engine)
frame.to_sql("frame", engine, if_exists="replace")
frame.to_sql("frame", engine, if_exists="append", method="multi", chunksize=2)
for read in (
    pandas.read_sql("frame", engine).sort_values("index", ignore_index=True),
    pandas.read_sql("SELECT name, avg(n) FROM frame WHERE n > %(n)s GROUP BY 1 ORDER BY 1", engine, params={"n": 1}),
):
    print(read.to_string(), read.dtypes, sep="\n")
with engine.connect().execution_options(stream_results=True) as conn:
    print([int(chunk.n.sum()) for chunk in pandas.read_sql("SELECT n FROM numbers ORDER BY n", conn, chunksize=2000)])
