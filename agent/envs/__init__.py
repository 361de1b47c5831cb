"""Games: their ids, emulators and preprocessing, alone and in batches."""
