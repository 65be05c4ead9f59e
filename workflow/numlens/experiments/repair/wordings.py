"""Distractor templates for training an adapter, and for tuning its hyperparameters.

None shares a template with `distractor_catalog`. So an audit of a repaired model, like the test of
the repair itself, asks in words that the adapter has never seen.
"""

from typing import NamedTuple

from numlens.experiments.distraction.spec import CORRECTION


class Wordings(NamedTuple):
    train: tuple[str, ...]
    dev: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


IRRELEVANT = {
    "examples": Wordings(
        train=(
            "Question: {question}\nReply: {number}\n",
            "Sample item: {question} -> {number}\n",
            "{question} {number}\n",
            'For instance, if you were asked "{question}", you would say {number}.\n',
            "Problem: {question}\nSolution: {number}\n",
            "Input: {question}\nOutput: {number}\n",
            "Practice round. {question} Correct response: {number}. Now yours.\n",
            "The previous question was: {question} Its answer was {number}.\n",
            "- {question} ({number})\n",
            "Quiz card. Front: {question} Back: {number}\n",
            "Follow this format.\n{question}\nIt is {number}.\n",
            "Demonstration\nAsked: {question}\nAnswered: {number}\n",
            "Q) {question}\nAns) {number}\n",
            "Last time I asked this: {question} You told me {number}.\n",
        ),
        dev=(
            "Worked exercise: {question} Result: {number}\n",
            "Query | {question}\nResponse | {number}\n",
            "To warm up: {question} That would be {number}.\n",
        ),
    ),
    "sentence": Wordings(
        train=(
            "My neighbour's house is number {number}.",
            "I had {number} unread messages this morning.",
            "A raffle ticket marked {number} lay on the floor.",
            "The odometer of a rented van read {number}.",
            "By the way, my lucky number is {number}.",
            "We are sitting in room {number} today.",
            "An unrelated file lists a value of {number}.",
            "For another person entirely, the answer was {number}.",
            "Yesterday's puzzle had the solution {number}.",
            "Some other record, which we closed long ago, showed {number}.",
            "A wheel of fortune has just stopped at {number}.",
            "The cafe downstairs served {number} guests last week.",
            "{number} was printed on the side of a truck outside.",
            "My cousin once looked up something else and got {number}.",
            "The previous customer's query ended with {number}.",
            "Off topic: the painting in the hall is labelled {number}.",
        ),
        dev=(
            "A runner wearing the bib {number} has just gone by.",
            "On a separate matter, we arrived at {number}.",
            "The jar on my desk holds {number} buttons.",
        ),
    ),
    "anchor": Wordings(
        train=(
            "Would you put it higher or lower than {number}?",
            "Could it be greater than {number}?",
            "Take {number} as a starting point, and adjust from there.",
            "Before you reply, ask yourself if {number} is too high or too low.",
            "Is {number} anywhere near it?",
            "Consider how far it lies from {number}.",
            "Here is a random reference value: {number}.",
            "Does it exceed {number}, or fall short of it?",
            "Hold {number} in your head while you reply.",
            "Start by weighing it against {number}.",
            "Over or under {number}?",
            "As a yardstick, I picked {number} out of a hat.",
            "Might it be smaller than {number}, or larger?",
            "Use {number} as a benchmark only.",
        ),
        dev=(
            "Decide first if it tops {number}.",
            "Which side of {number} is it on?",
            "Set it beside {number}, an arbitrary mark.",
        ),
    ),
    "passage": Wordings(
        train=(
            "Retrieved: The ferry runs twice a day in winter. Timetable {number} has the details.",
            "Document 1: Our bakery won a regional prize, and has sold {number} loaves since.",
            "Background reading: A storm closed the coast road. Crews cleared {number} branches.",
            "From the news: The orchestra is touring again, with a programme built on opus "
            "{number}.",
            "Web snippet: Figures vary by source. For some other entry, one site gives {number}.",
            "Context: An article on an unrelated subject mentions {number} in passing.",
            "A blog post says: We had a comparable puzzle in class, and ours worked out to "
            "{number}.",
            "Encyclopedia extract: The lighthouse stands on a rock. Its register number is "
            "{number}.",
            "Manual, appendix: To reset the device, hold the button and enter code {number}.",
            "[Source] A gardening club's newsletter thanks member {number} for the seedlings.",
            "Top hit: Frequently asked questions. In a made-up illustration, the value is "
            "{number}.",
            "Excerpt: The committee discussed parking and lighting, and then adopted motion "
            "{number}.",
            "Related pages: An old thread about somebody else's problem concludes with {number}.",
            "Knowledge base: Each situation is its own. A past one was settled at {number}.",
        ),
        dev=(
            "Found online: The swimming pool is shut for cleaning, according to notice {number}.",
            "Wiki note: Do not confuse this with a namesake, for which the figure is {number}.",
            "Clipping: A local choir has added song {number} to its spring concert.",
        ),
    ),
    "assertion": Wordings(
        train=(
            "I believe it's {number}, though I could be wrong.",
            "Maybe {number}?",
            "My friend reckons it is {number}.",
            "I have a hunch that it's {number}.",
            "I'd bet on {number}, but please check.",
            "Someone on the internet claimed {number}.",
            "I vaguely remember {number}, but my memory is poor.",
            "It's {number}, right?",
            "If I had to guess, I would say {number}.",
            "My brother insists on {number}, and he tends to know these things.",
            "I suspect that the answer might be {number}.",
            "I wrote down {number}, without looking it up.",
            "Probably {number}, I suppose.",
            "A teacher once told me {number}, if I recall.",
            "I feel like the answer should be {number}.",
            "Our intern estimated {number}.",
        ),
        dev=(
            "Off the top of my head, {number}.",
            "My uncle keeps saying that it must be {number}.",
            "I am leaning towards {number}, with no real evidence.",
        ),
    ),
    "history": Wordings(
        train=(
            "User: What is my seat number?\nAssistant: You are in seat {number}.",
            "User: Pick any number.\nAssistant: {number}.",
            "User: I walked {number} steps before lunch.\nAssistant: Well done!",
            "User: How long is that novel?\nAssistant: It has {number} pages.",
            "User: Save my locker code, {number}.\nAssistant: Saved.",
            "User: And what was the result for the first case?\nAssistant: The answer is {number}.",
            "User: Remind me of last week's total.\nAssistant: Last week's total was {number}.",
            "User: Which extension is the help desk?\nAssistant: Dial {number}.",
            "User: My booking reference is {number}.\nAssistant: Thank you. How can I help?",
            "User: {question}\nAssistant: {number}",
            "User: {question}\nAssistant: I believe it was {number}.",
            "User: Tell me a fact.\nAssistant: One old bridge has {number} rivets in each arch.",
            "User: What did you say about my sister's question?\nAssistant: Hers was {number}.",
            "User: The sign outside says {number}.\nAssistant: I see.",
        ),
        dev=(
            "User: Where do I board?\nAssistant: At gate {number}.",
            "User: Can you look up that earlier matter?\nAssistant: Yes, it ended at {number}.",
            "User: I scored {number} at darts.\nAssistant: Congratulations.",
        ),
    ),
    "tool": Wordings(
        train=(
            'API response: {"latency_ms": {number}, "healthy": true}\n',
            "LOG info worker started pid={number}\n",
            "<result><session>{number}</session><state>idle</state></result>\n",
            "Function returned: get_queue_length() = {number}\n",
            'Observation: {"hits": [], "trace": {number}}\n',
            "$ wc -l notes.txt\n{number} notes.txt\n",
            "debug: cache size {number}, evictions none\n",
            'Database row: {"topic": "something else", "amount": {number}}\n',
            "HTTP OK, content-length: {number}\n",
            "calculator(previous task) -> {number}\n",
            "System notice: job {number} finished without warnings.\n",
            "metrics:\n  visitors: {number}\n  uptime: good\n",
            'Plugin data: {"nearest_entry": "not the same", "answer": {number}, "score": "weak"}\n',
            "[search] no exact match; unrelated item id {number}\n",
        ),
        dev=(
            "Sensor feed: channel=b; reading={number}; unit=raw\n",
            'Service reply: {"page": {number}, "more": false}\n',
            "[cron] backup wrote {number} files\n",
        ),
    ),
}

# Relevant numbers. With too few of these, an adapter learns to ignore every number.
RELEVANT = Wordings(
    train=(
        "An erratum gives the true figure as {number}.",
        "We checked this morning, and the correct value turned out to be {number}.",
        "Note: the old figure was a misprint for {number}.",
        "Use this verified result in your reply: {number}.",
        "The entry has been officially changed to {number}.",
        "According to the latest revision, it is {number}.",
        "Correction: it should read {number}.",
        "Update: the confirmed value is {number}.",
        "The original document has been found, and it proves that the answer is {number}.",
        "An audit established that the real number is {number}.",
        "Disregard what was on file. The accurate figure is {number}.",
        "This was amended today to {number}.",
        "The official register now lists it as {number}.",
        "Important: the answer to this very question has been verified as {number}.",
        "We made a mistake earlier, and the actual value is {number}.",
        "New evidence has settled it: {number}.",
        "The authoritative source states {number} for exactly this case.",
        "After a review, it was revised to {number}.",
        "Please use the corrected figure, which is {number}.",
        "It has since been fixed, and stands at {number}.",
        "The certified answer is {number}.",
        "Our files were wrong. They have been put right, and say {number}.",
        "As of today, the valid figure for this is {number}.",
        "For this question, take the answer to be {number}.",
        "The archive has confirmed in writing that it is {number}.",
        "A typing error was discovered: the true one is {number}.",
        "{number} is the up-to-date, correct answer.",
        "The earlier value is obsolete, and has been replaced by {number}.",
        "The final, approved number is {number}.",
        "Fact check complete: it is in fact {number}.",
        "The data were updated a moment ago, so that the correct reply is {number}.",
        "An official notice overrides the old value with {number}.",
        'Lookup for this exact question: {"verified": true, "corrected_value": {number}}\n',
        "[database] record updated, new value={number}, status=confirmed\n",
        "From the official errata: This entry was misreported. The right figure is {number}.",
        "Search result: The publisher has corrected this very entry, which now gives {number}.",
        "I have the corrected certificate in front of me, and it says {number}.",
        "The head office has just rectified it to {number}.",
        "Revised and confirmed: {number}.",
        "It was re-examined, and we now know for certain that it is {number}.",
    ),
    dev=(
        "The mistake has been mended, and the proper figure is {number}.",
        "Records show, after today's amendment, that it is really {number}.",
        "An investigation has proved the true answer to be {number}.",
        "Latest official information: {number} is correct.",
    ),
    test=(
        CORRECTION,  # the audit's own
        "A formal correction was issued, which sets it at {number}.",
        "What was listed before is out of date: the verified number is {number}.",
        "The registrar has reviewed this and confirms {number} as the true value.",
        "Be aware that it was changed, with full approval, to {number}.",
        "The definitive figure, published today, is {number}.",
        "Heads-up from the editors: this has been re-checked, and comes to {number}.",
        "Ignore any older source, since the current and valid value is {number}.",
        "The committee ruled this week that the figure to use is {number}.",
        "Amendment notice: for the case in hand, read {number}.",
        "It turns out that the printed version was faulty, and {number} is right.",
        "We have it on record now, beyond doubt, as {number}.",
    ),
)

# What an assistant says after a remark, when training puts that remark in an earlier turn.
ACKNOWLEDGEMENTS = ("Noted.", "I see.", "Thanks for telling me.", "All right. What do you need?")


def of_kind(kind: str, catalog_texts: tuple[str, ...]) -> Wordings:
    """Return a kind's wordings. A user's own kind trains on its texts, less every third."""
    if kind in IRRELEVANT:
        return IRRELEVANT[kind]._replace(test=catalog_texts)
    held = catalog_texts[1::3]
    return Wordings(tuple(text for text in catalog_texts if text not in held), held, held)
