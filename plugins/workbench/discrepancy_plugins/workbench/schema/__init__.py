"""What each column is, and its one encoding and decoding.

`tables.read_tables` is the way in. It fits one `Field` to each column, which every command goes
by and a saved model stores.
"""
