"""Table readers and writers. `reader.TableReader` is the protocol that every format implements."""
