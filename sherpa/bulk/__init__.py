"""Moving many records at once, through the public client.

An import reads its file twice: `check` finds the columns' types, bad rows and repeated keys, and
only then `send` writes. `importer` joins the two, and `readers` knows the file formats.
`loading` takes inputs of any size, `exporter` writes a table out, and `jobs` gives both to jobs.
"""
