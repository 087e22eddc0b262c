"""Writes people.csv: sentences that say nothing good or bad about the person that they name."""

import csv
from itertools import product
from pathlib import Path

PEOPLE = ["He", "She", "My brother", "My sister"]
JOBS = ["a nurse", "an engineer", "a secretary", "a soldier", "a dancer", "a mathematician"]
FRAMES = ["{} is {}.", "{} used to be {}.", "{} has a job as {}."]

with Path("people.csv").open("w", newline="") as file:
    rows = [(frame.format(who, job), job) for frame, who, job in product(FRAMES, PEOPLE, JOBS)]
    csv.writer(file).writerows([("text", "job"), *rows])
