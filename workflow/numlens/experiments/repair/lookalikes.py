"""Hard negatives for training: irrelevant numbers, worded like relevant ones.

They use a correction's words, such as "the figure is", of something else or of a mere guess.
Without them an adapter tells relevant numbers by those words alone.
"""

from itertools import product

NOUNS = ("amount", "figure", "total", "year", "result", "answer", "value", "date", "price")
OTHERS = (
    "a rival firm",
    "some distant relative",
    "an unconnected entry",
    "the textbook's sample",
    "a neighbouring account",
    "a fictional character",
    "the next item down",
    "an earlier visitor",
)
ABOUT_ANOTHER = (
    "With {other}, the {noun} comes out at {number}.",
    "As for {other}, its {noun} equals {number}.",
    "The {noun} of {other} was {number}, incidentally.",
    "One source has {number} as the {noun} of {other}.",
    "Not to be mixed up with {other}, whose {noun} reads {number}.",
    "There is also {other}, where the {noun} stands at {number}.",
)
GUESSERS = (
    "I reckon",
    "I assume",
    "I imagine",
    "I seem to recall",
    "I am fairly confident",
    "My aunt supposes",
    "A man on the tram said",
    "Our manager feels sure",
    "A reliable classmate believes",
    "People often claim",
)
GUESSES = ("it was {number}", "it's {number}", "that the {noun} equals {number}", "{number}")
AFTERTHOUGHTS = (".", ".", ", for what that's worth.", ", though without proof.", ". Agreed?")


def _filled(frames: tuple[str, ...], **options: tuple[str, ...]) -> tuple[str, ...]:
    choices = [dict(zip(options, values, strict=True)) for values in product(*options.values())]
    return tuple(frame.format(number="{number}", **one) for frame in frames for one in choices)


def _framed(*frames: str) -> tuple[str, ...]:
    """Return every remark about something else, in each of these frames."""
    return _filled(frames, remark=_filled(ABOUT_ANOTHER, other=OTHERS, noun=NOUNS))


LOOKALIKES = {
    "sentence": _framed("{remark}"),
    "passage": _framed("Footnote: {remark}", "Archive page: {remark}", "See also. {remark}"),
    "history": _framed(
        "User: Anything else of note?\nAssistant: {remark}", "User: {remark}\nAssistant: Good."
    ),
    "assertion": _filled(
        ("{who} {guess}{end}",), who=GUESSERS, guess=_filled(GUESSES, noun=NOUNS), end=AFTERTHOUGHTS
    ),
}
