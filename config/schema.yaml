# What a config may hold. config.yaml explains each setting; defaults here fill catalog entries.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  study: {$ref: "#/$defs/name"}
  seed: {type: integer, minimum: 0}
  models: {$ref: "#/$defs/selection"}
  attributes: {$ref: "#/$defs/selection"}
  experiments:
    $ref: "#/$defs/selection"
    items: {enum: [probing, fewshot, comparison, steering]}
  data:
    type: object
    additionalProperties: false
    properties:
      fit: {$ref: "#/$defs/text"}
      test: {$ref: "#/$defs/text"}
      sizes:
        type: object
        additionalProperties: false
        properties:
          train: {$ref: "#/$defs/sample"}
          dev: {$ref: "#/$defs/sample"}
          test: {$ref: "#/$defs/sample"}
      decimal: {enum: [null, ".", ","]}
  corpus:
    type: object
    additionalProperties: false
    properties:
      location: {$ref: "#/$defs/text"}
  wikidata:
    type: object
    additionalProperties: false
    properties:
      endpoint: {type: string, pattern: '^https?://\S+\Z', description: an http or https URL}
      contact: {type: [string, "null"], pattern: '^[ -~]*\Z', description: one line of ASCII}
      language:
        type: string
        pattern: '^[a-z]{2,3}(-[a-zA-Z0-9]+)*\Z'
        description: a language code such as en or zh-hans
      min_sitelinks: {type: integer, minimum: 0, maximum: 1000}
      snapshot: {$ref: "#/$defs/name"}
      timeout: {$ref: "#/$defs/count"}
      retries: {type: integer, minimum: 0, maximum: 20}
  activations:
    type: object
    additionalProperties: false
    properties:
      dtype: {enum: [float32, float16]}
  probes:
    type: object
    additionalProperties: false
    properties:
      settings:
        $ref: "#/$defs/selection"
        items: {enum: [question, isolated]}
      max_rank: {type: integer, minimum: 1, maximum: 1000}
      transform: {enum: [quantile, identity, log, yeo-johnson]}
      top_pairs: {$ref: "#/$defs/count"}
      top_ranks: {$ref: "#/$defs/count"}
      pairs: {$ref: "#/$defs/pairs"}
      threads: {$ref: "#/$defs/count"}
  fewshot:
    type: object
    additionalProperties: false
    properties:
      attributes: {$ref: "#/$defs/subset"}
      questions: {type: integer, minimum: 5}
      shots:
        type: array
        items: {type: integer, minimum: 0, maximum: 256}
        contains: {minimum: 1}
      style:
        type: object
        additionalProperties: false
        properties:
          layout: {enum: [lines, compact]}
          order: {enum: [random, ascending]}
          diversity: {enum: [narrow, wide]}
      window: {$ref: "#/$defs/count"}
      max_new_tokens: {$ref: "#/$defs/count"}
      pull:
        type: object
        additionalProperties: false
        properties:
          shots: {$ref: "#/$defs/count"}
          questions_per_context: {$ref: "#/$defs/count"}
          cross: {$ref: "#/$defs/pairs"}
      ablation:
        type: object
        additionalProperties: false
        properties:
          run: {type: boolean}
          questions: {type: integer, minimum: 5}
  comparison:
    type: object
    additionalProperties: false
    properties:
      attributes: {$ref: "#/$defs/subset"}
      pairs: {type: integer, minimum: 25, maximum: 1000000}
      wording:
        type: object
        additionalProperties: false
        properties:
          instruction: {type: string}
          yes_word: {$ref: "#/$defs/text"}
          no_word: {$ref: "#/$defs/text"}
      filters: {type: array, items: {enum: [knowledge, correctness]}}
      max_new_tokens: {$ref: "#/$defs/count"}
      edits:
        type: object
        additionalProperties: false
        properties:
          pairs: {type: integer, minimum: 5}
          layers: {$ref: "#/$defs/count"}
          doses: {$ref: "#/$defs/doses", type: array}
          controls: {$ref: "#/$defs/count"}
  steering:
    type: object
    additionalProperties: false
    properties:
      attributes: {$ref: "#/$defs/subset"}
      entities: {type: integer, minimum: 5}
      dev_entities: {type: integer, minimum: 5}
      layers: {$ref: "#/$defs/count"}
      doses: {$ref: "#/$defs/doses", type: array}
      joint_doses: {$ref: "#/$defs/doses"}
      controls: {$ref: "#/$defs/count"}
      controls_on_all_targets: {type: boolean}
      max_new_tokens: {$ref: "#/$defs/count"}
  statistics:
    type: object
    additionalProperties: false
    properties:
      bootstrap: {type: integer, minimum: 100, maximum: 100000}
      permutations: {type: integer, minimum: 19, maximum: 100000}
      shuffles: {type: integer, minimum: 19, maximum: 1000}
  figures:
    type: object
    additionalProperties: false
    properties:
      style: {type: object}
  model_catalog:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [source]
      properties:
        source: {$ref: "#/$defs/text"}
        revision: {$ref: "#/$defs/text", default: main}
        dtype: {enum: [auto, float32, bfloat16, float16], default: auto}
        chat: {type: boolean, default: false}
        untrained: {type: boolean, default: false}
        gpus: {type: integer, minimum: 0, default: 0}
        device: {enum: [auto, cpu], default: auto}
        offload_above_mb: {type: [integer, "null"], minimum: 1, default: null}
        mem_mb: {$ref: "#/$defs/count", default: 16000}
        runtime: {$ref: "#/$defs/count", default: 120}
  attribute_catalog:
    type: object
    propertyNames:
      allOf: [{$ref: "#/$defs/name"}]
      not: {enum: [name, id]}
      description: taken by a table's own column
    additionalProperties:
      type: object
      additionalProperties: false
      required: [class, question]
      properties:
        class: {$ref: "#/$defs/text"}
        question:
          type: string
          pattern: '\{entity\}'
          description: a question that holds {entity}
        unit: {type: [string, "null"], default: null}
        wikidata: {$ref: "#/$defs/property", default: null}
        kind: {enum: [null, date, quantity, latitude, longitude], default: null}
        wikidata_unit: {$ref: "#/$defs/item", default: null}
        comparison:
          type: [object, "null"]
          default: null
          additionalProperties: false
          required: [question, yes_if_first_is]
          properties:
            question:
              type: string
              pattern: '(?s)(?=.*\{first\})(?=.*\{second\})'
              description: a question that holds {first} and {second}
            yes_if_first_is: {enum: [smaller, larger]}
  class_catalog:
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        wikidata: {$ref: "#/$defs/item", default: null}
        subclasses: {type: boolean, default: false}
        coordinates: {$ref: "#/$defs/property", default: null}

$defs:
  text: {type: string, minLength: 1}
  count: {type: integer, minimum: 1}
  sample: {type: integer, minimum: 20}
  name:
    type: string
    pattern: '^\w[\w.-]*\Z'
    description: a name made of letters, digits, dots, dashes and underscores
  selection: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
  subset: {type: [array, "null"], uniqueItems: true, items: {type: string}}
  pairs:
    type: array
    uniqueItems: true
    items: {$ref: "#/$defs/selection", minItems: 2, maxItems: 2}
  doses:
    type: [array, "null"]
    minItems: 1
    uniqueItems: true
    items: {type: number, not: {const: 0}, description: always measured and need not be listed}
  item: {type: [string, "null"], pattern: '^Q[1-9][0-9]*\Z', description: an item id such as Q5}
  property:
    type: [string, "null"]
    pattern: '^P[1-9][0-9]*\Z'
    description: a property id such as P569
