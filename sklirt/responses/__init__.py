"""Any X to blocks of codes. The one place where responses are read."""
