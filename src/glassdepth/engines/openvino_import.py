"""Imports OpenVINO without its telemetry. Import `ov` and `core` from here."""

import sys

# Importing openvino reports to Google Analytics, unless this package is missing: then it uses a stub that sends
# nothing. Hiding the package for the length of the import leaves the user's own settings alone.
_TELEMETRY = "openvino_telemetry"
_present = sys.modules.get(_TELEMETRY)
sys.modules[_TELEMETRY] = None  # type: ignore[assignment]
try:
    import openvino as ov
finally:
    del sys.modules[_TELEMETRY]
    if _present:
        sys.modules[_TELEMETRY] = _present

# The only one, and never dropped. Each core lends the thread a signal stack and gives back the one that it found, so
# two that end out of order leave a stack that is unmapped: the next signal, such as Ctrl+C, then kills the process.
core = ov.Core()

__all__ = ["core", "ov"]
