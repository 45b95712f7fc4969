"""Everything that is stored: tables, queries, migrations and files."""
