"""From what users pass to what the native module takes. It converts, and does no statistics."""
