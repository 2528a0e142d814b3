"""Nothing here does anything but parse, call the library and print."""
