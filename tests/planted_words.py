"""A corpus whose topics are known."""

import numpy as np

TOPICS = {
    "fruit": ["apple", "pear", "plum", "cherry", "grape", "melon"],
    "tools": ["hammer", "wrench", "chisel", "drill", "pliers", "spanner"],
    "rivers": ["danube", "rhine", "volga", "nile", "ganges", "loire"],
}


def sentences(count=3000, seed=0):
    generator = np.random.default_rng(seed)
    return [
        generator.choice([*[*TOPICS.values()][at % 3], "the", "of"], 8).tolist()
        for at in generator.permutation(count)
    ]


def text(count=3000):
    return "".join(" ".join(each) + "\n" for each in sentences(count))
