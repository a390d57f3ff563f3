"""Prints the CPU time that python-hl7 takes to parse the messages in some files.

It only parses them, and makes no records. BenchmarkFeeds reads the same messages.
"""
import re
import sys
import time

import hl7

texts = []
for path in sys.argv[1:]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        texts.append(re.sub(r"[\r\n]+", "\r", file.read()))

start = time.process_time()
messages = sum(hl7.parse(message) is not None for text in texts * 10 for message in hl7.split_file(text))
print(f"{messages} messages in {1000 * (time.process_time() - start):.0f} ms of CPU")
