"""Ops on strings and n-grams."""

import itertools

import numpy as np
from drawing import WORDS

from .node import Node, draws


@draws("StringConcat")
def concat(n: Node):
    shape = n.draw.shape(0, 3)
    return n.case(*(n.draw.values(n.draw.broadcastable(shape), object) for _ in range(2)))


@draws("StringSplit")
def split(n: Node):
    x = n.draw.values(n.draw.shape(0, 2), object)
    delimiter = n.draw.choice([None, "", " ", ",", ",,", "a"])
    return n.case(x, delimiter=delimiter, maxsplit=n.draw.maybe(n.draw.integer(0, 2)), outputs=2)


@draws("RegexFullMatch")
def regex(n: Node):
    patterns = ["a", ".*b", r"\w+", r"(?i)a\s?b?", "[^,]*", r"-?\d(\.\d)?", "", "...", r"\pL+"]
    pattern = "(" if n.draw.mistake() else n.draw.choice(patterns)
    return n.case(n.draw.values(n.draw.shape(0, 2), object), pattern=pattern)


@draws("StringNormalizer")
def normalizer(n: Node):
    return n.case(
        n.draw.values(n.draw.near([1] * n.draw.integer(0, 1) + [n.draw.size()]), object),
        case_change_action=n.draw.choice([None, "NONE", "LOWER", "UPPER"]),
        is_case_sensitive=n.flag(),
        stopwords=n.draw.maybe([*n.draw.shuffled(WORDS)[:5], "monday", "été"]),
        locale="C.UTF-8",
    )


@draws("TfIdfVectorizer")
def tf_idf(n: Node):
    dtype = n.dtype()
    tokens = ["a", "b", "c"] if dtype == "object" else [1, 2, 7]
    pool, counts, total = [], [], 0
    for length in range(1, n.draw.integer(1, 3) + 1):
        grams = n.draw.shuffled(itertools.product(tokens, repeat=length))[: n.draw.integer(1, 3)]
        counts.append(len(pool))
        pool += [token for gram in grams for token in gram]
        total += len(grams)
    shortest = n.draw.integer(1, len(counts))
    return n.case(
        np.array(tokens, dtype)[n.draw.between(n.draw.shape(1, 2, 9), 0, 2, int)],
        mode=n.draw.choice(["TF", "IDF", "TFIDF"]),
        min_gram_length=shortest,
        max_gram_length=n.draw.integer(shortest, len(counts)),
        max_skip_count=n.draw.integer(0, 2),
        ngram_counts=counts,
        ngram_indexes=n.draw.shuffled(range(total)),
        weights=n.draw.maybe([n.draw.number(0, 2) for _ in range(total)]),
        **{"pool_strings" if dtype == "object" else "pool_int64s": pool},
    )
