"""The process that one language's scripts run in. They share the process and nothing else.

It is started as the top-level package `worker`, so that it loads wasmtime and nothing else of toolcrib.
"""
