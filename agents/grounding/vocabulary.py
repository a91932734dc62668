"""Words to numbers and back."""

from collections import Counter
from collections.abc import Iterable, Sequence

PAD, UNKNOWN = 0, 1


class Vocabulary:
    """A fixed list of words, of which the first two are padding and the unknown word."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.ids = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def count(cls, words: Iterable[str], min_count: int = 1, markers: Sequence[str] = ()) -> "Vocabulary":
        """The markers, then the words met at least `min_count` times, commonest first."""
        reserved = ["<pad>", "<unk>", *markers]
        ranked = sorted(Counter(words).items(), key=lambda item: (-item[1], item[0]))
        return cls(reserved + [word for word, count in ranked if count >= min_count and word not in reserved])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.words[number] for number in ids]
