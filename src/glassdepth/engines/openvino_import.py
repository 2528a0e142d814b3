"""Imports OpenVINO without its telemetry. Import `ov` from here."""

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

__all__ = ["ov"]
