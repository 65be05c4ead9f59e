use rule job as download_corpus with:
    """Fetch the corpus files into data/corpus and check them against their checksums."""
    localrule: True
    output:
        corpus="<results>/sources/corpus.parquet",
    params:
        **job(
            "data.jobs.download",
            keys=STUDY.corpus_keys(),
            untracked=dict(url=CONFIG.corpus.location),
        ),


use rule job as crawl_wikidata with:
    """Crawl the best-known entities until the splits are full. Responses are cached in data/."""
    localrule: True
    input:
        **{name: f"<results>/sources/{name}.parquet" for name in STUDY.fetched_sources() if name == "corpus"},
    output:
        wikidata="<results>/sources/wikidata.parquet",
        wikidata_dropped="<results>/sources/wikidata_dropped.parquet",
        summary="<results>/sources/wikidata.json",
    # The crawl bounds its own retries, and a refusal must not be asked again.
    retries: 0
    params:
        **job(
            "data.wikidata.job.crawl_wikidata",
            data=STUDY.data(),
            plan=STUDY.crawl(),
            reads=STUDY.data_files,
            untracked=dict(connection=STUDY.connection()),
        ),


use rule job as build_facts with:
    """Read the sources and split their entities."""
    localrule: True
    input:
        **{name: f"<results>/sources/{name}.parquet" for name in STUDY.fetched_sources()},
    output:
        facts="<results>/facts.parquet",
        covariates="<results>/covariates.parquet",
        dropped="<results>/tables/dropped.csv",
        splits="<results>/tables/splits.csv",
    retries: 0
    params:
        **job("data.jobs.build", data=STUDY.data(), reads=STUDY.data_files),
