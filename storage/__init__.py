"""All reading and writing: scans, box files, fonts, shards, vocabularies and snapshots."""
