"""The program inside the sandbox: CPython 3.14 on WASI, with this package already imported.

`image.py` builds it. It imports nothing else of toolcrib, and the gateway never imports it. Whatever a module does
while it is imported happens once, at that build, and every script starts from a copy of the memory that resulted.
"""
