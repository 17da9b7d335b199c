"""The most that we read. Each is far above real use, and an input past one is refused at once."""

MAX_FILE_BYTES = 2 * 2**30  # also when it is decompressed or unpacked
MAX_ARCHIVE_FILES = 200_000
MAX_NESTING = 100  # of Markdown's lists and quotes
MAX_CONTEXT_CHARACTERS = 1_000_000
MAX_QUESTION_CHARACTERS = 10_000
