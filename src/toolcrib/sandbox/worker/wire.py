"""The frames between the gateway and the worker: a header, then a payload."""

import struct

HEADER = struct.Struct("<QBdI")
"""The run's number, the kind of frame, the clock, and the payload's length."""

OPEN, STEP, CLOSE = range(3)
REPORT, PRINTED, STOPPED, READY = range(3, 7)
