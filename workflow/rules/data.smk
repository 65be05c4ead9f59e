rule download_corpus:
    """Fetch the corpus files into data/corpus and check them against their checksums."""
    localrule: True
    output:
        corpus="<results>/sources/corpus.parquet",
    log:
        "<logs>/download_corpus.log",
    conda:
        ENV
    params:
        **job(
            "data.jobs.download",
            keys=STUDY.corpus_keys(),
            untracked=dict(url=CONFIG.corpus.location),
        ),
    shell:
        RUN


rule crawl_wikidata:
    """Crawl the best-known entities until the splits are full. Responses are cached in data/."""
    localrule: True
    input:
        **{name: f"<results>/sources/{name}.parquet" for name in STUDY.fetched_sources() if name == "corpus"},
    output:
        wikidata="<results>/sources/wikidata.parquet",
        wikidata_dropped="<results>/sources/wikidata_dropped.parquet",
        summary="<results>/sources/wikidata.json",
    log:
        "<logs>/crawl_wikidata.log",
    # The crawl bounds its own retries, and a refusal must not be asked again.
    retries: 0
    conda:
        ENV
    params:
        **job(
            "data.wikidata.job.crawl_wikidata",
            data=STUDY.data(),
            plan=STUDY.crawl(),
            reads=STUDY.data_files,
            untracked=dict(connection=STUDY.connection()),
        ),
    shell:
        RUN


rule build_facts:
    """Read the sources and split their entities."""
    localrule: True
    input:
        **{name: f"<results>/sources/{name}.parquet" for name in STUDY.fetched_sources()},
    output:
        facts="<results>/facts.parquet",
        dropped="<results>/tables/dropped.csv",
        splits="<results>/tables/splits.csv",
    log:
        "<logs>/build_facts.log",
    retries: 0
    conda:
        ENV
    params:
        **job("data.jobs.build", data=STUDY.data(), reads=STUDY.data_files),
    shell:
        RUN
