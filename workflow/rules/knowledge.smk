from numlens.experiments.knowledge import spec as knowledge

# The input that says which of an experiment's entities the job's model knows.
known = lambda experiment: f"<results>/measures/{{model}}/known_{knowledge.asked_for(CONFIG, experiment)}.parquet"


use rule job as write_questions with:
    """Each entity's question, without examples."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
        about=lambda w: [] if w.about == knowledge.ALL else [f"{RESULTS}/prompts/{w.about}.parquet"],
    output:
        prompts="<results>/prompts/knowledge_{about}.parquet",
    params:
        **job(
            "knowledge.prompts.write_questions",
            questions=CONFIG.questions(),
            formats=CONFIG.formats(),
            answers=CONFIG.answers,
            splits=CONFIG.knowledge.splits,
        ),


use rule model_job as answer_knowledge with:
    """Greedy answers."""
    input:
        pin="<results>/models/{model}.json",
        prompts="<results>/prompts/knowledge_{about}.parquet",
    output:
        answers="<results>/answers/{model}/knowledge_{about}.parquet",
    params:
        **model_job("knowledge.run.answer", max_new_tokens=CONFIG.knowledge.max_new_tokens),


use rule job as judge_answers with:
    """Which answers are near the truth."""
    localrule: True
    input:
        facts="<results>/facts.parquet",
        prompts="<results>/prompts/knowledge_{about}.parquet",
        answers="<results>/answers/{model}/knowledge_{about}.parquet",
    output:
        known="<results>/measures/{model}/known_{about}.parquet",
    params:
        **job("knowledge.measure.judge_answers", formats=CONFIG.formats(), seed=CONFIG.seed),


use rule job as measure_knowledge with:
    """The share of each attribute's values that are known, beside chance."""
    localrule: True
    input:
        known="<results>/measures/{model}/known_all.parquet",
    output:
        **catalog.PARTS["knowledge"].outputs(),
    params:
        **job("knowledge.measure.summarise", **RESAMPLING),
