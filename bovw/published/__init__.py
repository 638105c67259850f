"""Four published methods, behind the same flows, storage and server as the default one."""
