"""Prints all that SQLAlchemy can reflect of the schemas public and shop."""
import sys

import sqlalchemy
from sqlalchemy.schema import CreateTable

engine = sqlalchemy.create_engine(sys.argv[1])
inspector = sqlalchemy.inspect(engine)
print(inspector.default_schema_name, "shop" in inspector.get_schema_names())
for schema in ("public", "shop"):
    print(sorted(inspector.get_sequence_names(schema)), inspector.get_enums(schema), inspector.get_foreign_table_names(schema))
    for view in sorted(inspector.get_view_names(schema)):
        print(view, inspector.get_view_definition(view, schema), inspector.get_columns(view, schema))
    for table in sorted(inspector.get_table_names(schema)):
        print(table, inspector.has_table(table, schema))
        for part in "columns pk_constraint foreign_keys indexes unique_constraints check_constraints table_comment".split():
            found = getattr(inspector, "get_" + part)(table, schema)
            for item in sorted(map(repr, found)) if isinstance(found, list) else [found]:
                print(" ", part, item)

metadata = sqlalchemy.MetaData()
metadata.reflect(engine, schema="shop")
for table in metadata.sorted_tables:
    print(sorted(str(CreateTable(table).compile(engine)).replace(",", "").split()))
