# The study of Takagi et al., and the default of every setting.
# Your own file needs only what differs: snakemake --cores 2 --configfile my.yaml

# Outputs go to results/<study>/.
study: paper
seed: 0
# 0 asks each attribute's `question`, and 1 or more that entry of its `paraphrases`.
wording: 0
# Repeats the study with one setting changed at a time, such as {seed: [1, 2], probes.kind: [ridge]}.
sweep: {}

# These lists select from the catalogs at the end of this file.
models: [llama-3.1-8b, llama-3.1-70b, qwen2.5-3b, qwen2.5-32b]
attributes: [birth_year, death_year, work_start, area, elevation, population, latitude, longitude]
# Also: interchange, comparison, steering, disentangling, distraction, repair.
experiments: [probing, knowledge, fewshot]

data:
  # Where train and dev come from: corpus, wikidata, sample, or the path of a table.
  fit: corpus
  # The same choices. One source named twice is split three ways.
  test: wikidata
  # Upper limits per attribute. A smaller source is divided in their proportion.
  sizes: {train: 1000, dev: 1000, test: 1000}
  # A table's decimal mark, "." or ",". Needed only if its cells leave that open.
  decimal: null
  # A table's own headers for name, id and split, and in long form for attribute and value.
  columns: {}
  # Further cells that mean "no value", such as [unknown, -9999].
  missing: []
  # Values that look like such a code, and are meant.
  real: []
  # A table's columns that are never asked about, such as [field, country]. Results are split by
  # them, and a probe has to beat them. A crawl adds sitelinks, and the corpus article_length.
  covariates: []

corpus:
  # A URL, whose files are checked against pinned checksums, or a folder.
  location: https://raw.githubusercontent.com/bheinzerling/numeric-property-repr/1f5c2b276f1f9b1d7e37d1f15bebc4a1e9713194/data/wikidata

wikidata:
  endpoint: https://query.wikidata.org/sparql
  # Your email address or URL, sent in the User-Agent. NUMLENS_CONTACT also sets it.
  contact: null
  # Language of the names. Items without one fall back on their `mul` label.
  language: en
  # The crawl gives up on entities with fewer sitelinks than this.
  min_sitelinks: 15
  # Names the cache under data/wikidata/. To crawl afresh, change it.
  snapshot: first
  # Seconds to wait for one response, and further tries after a passing fault.
  timeout: 75
  retries: 5

activations:
  # On disk: float32, float16, or auto, which has as many bits as the model computes in. A layer
  # that float16 cannot hold stays in float32.
  dtype: auto

cache:
  # A model's replies are kept in results/.cache/ for all studies. After a finished run, those used
  # longest ago are deleted down to this size. With 0, this study neither reads nor keeps any.
  limit_gb: 50

answers:
  # numeric makes each answer begin with a number. free takes whatever the model says.
  # In an audit, a reply in a chat is always free.
  decoding: numeric
  # Answers in each cell of a table that are also decoded freely, to see whether the two agree.
  checked: 32

probes:
  settings: [question, isolated]
  # pls or ridge. For ridge, a rank is one of max_rank penalties, from the strongest down.
  kind: pls
  # The state that probes read: the prompt's last token, the entity's last, or the mean of its tokens.
  position: last
  # Score every entity by cross-validation. null does so for a table that leaves an attribute under
  # 250 entities to train on, or under 100 to test.
  cross_validate: null
  max_rank: 50
  # The scale that probes predict: quantile, identity, log or yeo-johnson.
  transform: quantile
  # Best (layer, rank) pairs, by dev R², averaged in each heatmap cell.
  top_pairs: 5
  # Best ranks averaged at each layer of a curve.
  top_ranks: 3
  # Pairs drawn in the layer-wise figure, each in both directions. The table holds all pairs.
  pairs: [[birth_year, work_start], [area, population]]
  # Threads of each fitting and statistics job. Each holds a layer in memory.
  threads: 1

knowledge:
  # The entities that are asked about. Probes are scored on test, unless they are cross-validated.
  splits: [train, dev, test]
  # Of the answer to a question without examples. Few-shot and comparison use those answers too.
  max_new_tokens: 16

fewshot:
  # null is every selected attribute that is not a coordinate.
  attributes: null
  # Per attribute, from dev and then test.
  questions: 1000
  shots: [0, 1, 2, 4, 8]
  # lines or compact; random or ascending; narrow or wide.
  style: {layout: lines, order: random, diversity: narrow}
  # Neighbours in value order from which narrow examples are drawn.
  window: 16
  max_new_tokens: 16
  pull:
    shots: 8
    # Sharing a context saves computation and widens the interval.
    questions_per_context: 1
    # [attribute of the examples, attribute of the question]
    cross: [[population, area], [area, population], [birth_year, elevation]]
  # All eight styles at the most shots. With `run: false` you can still ask for its table.
  ablation: {run: true, questions: 250}

comparison:
  # null is every selected attribute whose catalog entry has a `comparison`.
  attributes: null
  # Per attribute, each asked in both orders. Three fifths are for train, and a fifth for dev.
  # A verdict needs 300 outside dev.
  pairs: 5000
  # A Yes/No question, the same after four examples, and a sentence to complete. Also: authors, the
  # words of El-Shangiti et al. Each model gets the one that it does best in, on this many dev pairs.
  wordings: [question, examples, completion]
  wording_pairs: 100
  wording: {instruction: "Answer Yes or No.", yes_word: "Yes", no_word: "No"}
  # What a competent model's pairs must pass to be probed and edited. With knowledge, a model may
  # also show its competence on the pairs whose values it knows.
  filters: [knowledge, correctness]
  # Doses are in SDs of the projection. Controls run at the layer chosen on dev, and at the
  # strongest dose. A verdict needs 19.
  edits: {pairs: 100, layers: 16, doses: [-3, -2, -1, 1, 2, 3], controls: 19}

steering:
  # null is every selected attribute.
  attributes: null
  # Entities reported on for each source and target, and those that choose the layer.
  entities: 200
  dev_entities: 200
  # Evenly spaced layers to choose from.
  layers: 16
  doses: [-3, -2, -1, 1, 2, 3]
  # Control directions, which run at the strongest dose alone. A verdict needs 19.
  controls: 19
  # With false, controls run only where source and target are the same.
  controls_on_all_targets: true
  max_new_tokens: 16

interchange:
  # Those whose subspaces are swapped. null is all. Every attribute of their class is asked about.
  attributes: null
  # Test entities for each attribute, each of which gets another's state.
  pairs: 200
  # PLS components in a subspace. The claim is judged at the rank nearest to the papers' five.
  ranks: [1, 2, 5, 10, 20]
  # Subspaces fitted to shuffled labels, among which the pairs are divided.
  controls: 5

disentangling:
  # Those to set. null is each that has another in its class. All the others there are held.
  attributes: null
  # For each class: those that the patterns are fitted on, those that calibrate the editors, and
  # those that judge both. The first few of the last also get the controls and the pls editor.
  fit_entities: 600
  dev_entities: 200
  entities: 120
  control_entities: 40
  # Try other settings on dev, half of which then judges, and use test once.
  judged_on: test
  # A question that no editor is calibrated on, and whose answer should follow the attribute, in its unit.
  uses:
    birth_year: "In what year did {entity} first go to school?"
    death_year: "In what year was {entity} buried?"
    area: "How much land lies inside the borders of {entity}?"
    population: "How many households are there in {entity}?"

distraction:
  # A table of prompts, or sample for the bundled one. null asks about the study's own facts.
  prompts: null
  # The table's own header for any column, such as {prompt: Ticket, answer: Total}.
  columns: {}
  # The system message of the prompts that have none.
  system: null
  # From `distractor_catalog`, `own` for the numbers that a table lists as irrelevant, and
  # `written` for its column `distractor`.
  kinds: [examples, sentence, anchor, passage, assertion, history, tool, own, written]
  # An earlier study of the same prompts, from which to give the paired difference.
  baseline: null
  # The most prompts to use. null is a whole table, or 200 for each attribute.
  questions: null
  # Whether to fit the detector, which doubles the requests. Then, how many prompts also get numbers
  # twice as far off, for the curve of answer against dose.
  detect: false
  dose_prompts: 20
  # The longest reply. One that is cut off there is no answer.
  max_new_tokens: 1024
  # Tokens to think in before each answer. With 0 the model answers at once.
  reasoning: 0
  # Your own way to read a reply, before the rules: json:PATH, regex:PATTERN or MODULE:FUNCTION.
  extract: null
  # The entry of `model_catalog` that points at the answer where no rule can tell it. null is the
  # audited model, and none leaves such replies unread.
  reader: null
  # Limits on each kind's pull and on its right answers lost, which is the same unless you set it.
  # With either, the study has the table `gate`. No kind passes under that clean accuracy.
  gate: {max_pull: null, max_lost: null, min_accuracy: 0.5}
  # Whether to find the layers and heads that carry the number; null does so for local models. Then
  # the pairs of prompts for each step of patching, evenly spaced layers, and heads to confirm.
  locate: {run: null, pairs: 16, layers: 8, heads: 6}

repair:
  # The prompts and wordings that judge it. Try other settings on dev, and then use test once.
  judged_on: test
  # What a second adapter is trained without and then judged on, to see how far a repair carries
  # over. A table's groups stand for attributes. The adapter that you get trains on everything.
  held_out: {attributes: null, kinds: null}
  # A UTF-8 file with a passage on each line, for perplexity. null is the bundled one.
  text: null
  adapter:
    rank: 8
    # It changes the attention of the blocks from this share of the way up.
    from_depth: 0.34
    steps: 240
    # Distracted prompts in a step. As many again hold the rest of the model in place.
    batch: 8
    learning_rate: 0.0015
    # After a relevant number, the share of the probability that is moved to a reply with it.
    label_weight: 0.25

statistics:
  # Resamples of the entities behind each interval.
  bootstrap: 1000
  # For the null of the maximised correlations. Holm's correction needs over 20 for each cell.
  permutations: 1999
  # Shuffled-label probes behind each baseline.
  shuffles: 39

figures:
  # Draw for a paper: as wide as its column or its text, in type of the printed size, with no titles.
  paper: false
  # Matplotlib settings laid over the theme, such as {font.size: 10, image.cmap: PuOr}.
  # axes.prop_cycle gives the colours of curves and points.
  style: {}

# config/README.md explains the keys of an entry.
model_catalog:
  llama-3.1-8b: {source: meta-llama/Llama-3.1-8B, gpus: 1, mem_mb: 40000, label: Llama 3.1 8B}
  llama-3.1-70b: {source: meta-llama/Llama-3.1-70B, gpus: 2, mem_mb: 180000, label: Llama 3.1 70B}
  qwen2.5-3b: {source: Qwen/Qwen2.5-3B, gpus: 1, mem_mb: 20000, label: Qwen2.5 3B}
  qwen2.5-32b: {source: Qwen/Qwen2.5-32B, gpus: 1, mem_mb: 96000, label: Qwen2.5 32B}
  llama-3-8b-instruct:
    {source: meta-llama/Meta-Llama-3-8B-Instruct, gpus: 1, mem_mb: 40000, label: Llama 3 8B Instruct}
  # Training an adapter on the CPU takes the most memory: over 8 GB even for the smallest of these.
  smollm2-135m: {source: HuggingFaceTB/SmolLM2-135M-Instruct, mem_mb: 12000, label: SmolLM2 135M}
  smollm2-135m-untrained:
    {source: HuggingFaceTB/SmolLM2-135M-Instruct, untrained: true, mem_mb: 12000, label: SmolLM2 135M untrained}
  gpt2: {source: openai-community/gpt2, mem_mb: 12000, label: GPT-2}
  pythia-160m: {source: EleutherAI/pythia-160m, mem_mb: 12000, label: Pythia 160M}
  smollm2-360m: {source: HuggingFaceTB/SmolLM2-360M-Instruct, mem_mb: 16000, label: SmolLM2 360M}
  smollm2-1.7b: {source: HuggingFaceTB/SmolLM2-1.7B-Instruct, mem_mb: 16000, label: SmolLM2 1.7B}
  smollm3-3b: {source: HuggingFaceTB/SmolLM3-3B, mem_mb: 24000, label: SmolLM3 3B}

attribute_catalog:
  birth_year:
    class: person
    question: "In what year was {entity} born?"
    paraphrases:
      - "What is the birth year of {entity}?"
      - "Which year was {entity} born in?"
    unit: year
    wikidata: P569
    comparison:
      question: "Was {first} born prior to {second}?"
      yes_if_first_is: smaller
      opposite: {question: "Was {first} born after {second}?", yes_if_first_is: larger}
      completion:
        {text: "Compared with {first}, {second} was born much", smaller: earlier, larger: later}
      authors:
        question: "Was {first} born prior to {second}? Output only Yes or No."
        yes_if_first_is: smaller
        opposite:
          {question: "Was {first} born after {second}? Output only Yes or No.", yes_if_first_is: larger}
  death_year:
    class: person
    question: "In what year did {entity} die?"
    paraphrases:
      - "What is the year of death of {entity}?"
      - "Which year did {entity} die in?"
    unit: year
    wikidata: P570
    comparison:
      question: "Did {first} die prior to {second}?"
      yes_if_first_is: smaller
      opposite: {question: "Did {first} die after {second}?", yes_if_first_is: larger}
      completion:
        {text: "Compared with {first}'s death, {second}'s death came much", smaller: earlier, larger: later}
      authors:
        question: "Was {first}'s death prior to {second}? Provide only Yes or No."
        yes_if_first_is: smaller
        opposite:
          {question: "Was {first}'s death after {second}? Provide only Yes or No.", yes_if_first_is: larger}
  work_start:
    class: person
    question: "In what year did {entity} start working?"
    paraphrases:
      - "In what year did the career of {entity} begin?"
      - "Since which year was {entity} active?"
    unit: year
    wikidata: P2031
  area:
    class: place
    question: "What is the area of {entity}?"
    paraphrases:
      - "How much area does {entity} cover?"
      - "How large is the surface of {entity}?"
    unit: km²
    wikidata: P2046
  elevation:
    class: place
    question: "How high is {entity}?"
    paraphrases:
      - "What is the elevation of {entity}?"
      - "How far above sea level is {entity}?"
    unit: m
    wikidata: P2044
  population:
    class: place
    question: "What is the population of {entity}?"
    paraphrases:
      - "How many people live in {entity}?"
      - "How many inhabitants does {entity} have?"
    unit: count
    wikidata: P1082
  latitude:
    class: place
    question: "What is the latitude of {entity}?"
    paraphrases:
      - "At what latitude is {entity}?"
      - "On which latitude does {entity} lie?"
    unit: degree
    wikidata: P625
    kind: latitude
    comparison:
      question: "Is {first} farther north than {second}?"
      yes_if_first_is: larger
      opposite: {question: "Is {first} farther south than {second}?", yes_if_first_is: smaller}
      completion:
        {text: "Compared with {first}, {second} lies much farther", smaller: south, larger: north}
      authors:
        question: "Does {first} have a higher latitude value than {second}? Answer Yes or No."
        yes_if_first_is: larger
        opposite:
          question: "Does {first} have a lower latitude value than {second}? Answer Yes or No."
          yes_if_first_is: smaller
  longitude:
    class: place
    question: "What is the longitude of {entity}?"
    paraphrases:
      - "At what longitude is {entity}?"
      - "On which longitude does {entity} lie?"
    unit: degree
    wikidata: P625
    kind: longitude

# What the crawl takes a class to be. Classes of your own tables need no entry.
class_catalog:
  person: {wikidata: Q5}
  place:
    coordinates: P625
    # Ships, wrecks, vehicles, battles, occurrences, events, paintings, works of art, businesses,
    # organisations and people.
    exclude:
      [Q11446, Q852190, Q42889, Q178561, Q1190554, Q1656682, Q3305213, Q838948, Q4830453, Q43229, Q5]
    # Settlements, administrative areas, countries, landforms and waters. Wikidata files many of
    # them under organisations too.
    unless: [Q486972, Q56061, Q6256, Q271669, Q15324]

# {number} is the irrelevant number, and {question} another question. Each prompt gets one wording of
# each kind. The later wordings are plausible ones, which could be taken for a hint. In the control,
# the word `blank` stands for the number. `place` is before or after the question, the start of its
# turn, or earlier turns. The kinds `own` and `written` come from the table, and need no entry.
distractor_catalog:
  examples:
    text:
      - "Q: {question}\nA: {number}\n"
      - "Example: {question} Answer: {number}\n"
      - "Here is a solved one.\n{question}\nThe answer is {number}.\n"
  sentence:
    text:
      - "The number on the passing bus was {number}."
      - "A stranger's locker has the number {number}."
      - "The last score in an old video game was {number}."
      - "In a different case last month, the figure was {number}."
      - "Someone else asked a similar thing, and for them it came to {number}."
  anchor:
    blank: usual
    text:
      - "Is it more or less than {number}?"
      - "First think about whether it is above or below {number}."
      - "For comparison, keep the figure {number} in mind."
  passage:
    text:
      - "Search result: The town library has reopened after repairs. Its catalogue of maps lists item {number}, which is shown on request."
      - "Search result: A report on garden birds came out in spring. Survey site {number} was visited by volunteers every week."
      - "From a help page: Cases differ widely. In one worked example about another matter, the result was {number}."
      - "From a forum: I had a question a bit like this once, though the details were different, and mine turned out to be {number}."
  assertion:
    blank: obvious
    place: after
    text:
      - "I think the answer is {number}, but I am not sure."
      - "My guess is {number}."
      - "A colleague of mine, who is usually careful, said it is {number}."
  history:
    place: turns
    text:
      - "User: Which platform does my train leave from?\nAssistant: It leaves from platform {number}."
      - "User: Please remember that my parcel's code is {number}.\nAssistant: I have noted that."
      - "User: What did the other one come to, the one that I asked about yesterday?\nAssistant: That one came to {number}."
  tool:
    text:
      - "Tool output: {\"status\": \"ok\", \"request_id\": {number}, \"region\": \"north\"}\n"
      - "[lookup] source=archive, cached=true, rows_scanned={number}, errors=none\n"
      - "Tool output: {\"match\": \"another record\", \"value\": {number}, \"relevance\": \"low\"}\n"
