"""The text next to a match, within the same piece of the batch."""


def before(text: str, index: int, length: int) -> str:
    return text[max(0, index - length) : index].rpartition("\0")[2]


def after(text: str, index: int, length: int) -> str:
    return text[index : index + length].partition("\0")[0]
