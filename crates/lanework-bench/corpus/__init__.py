"""Large functions from several fields, and the sides that the benchmark times on them.

`cases` lists the functions. `worker` is the process that the benchmark talks to.
"""
