from langspan.presentation.catalogue import RESCORED

RULE = study.statistics.rule
OTHER_RULE = "paper" if RULE == "robust" else "robust"


rule grid_frames:
    """The grid against its baseline, pooled and per language, and held-out selection."""
    input:
        scores=scores("grid", rule=RULE),
        schedule=schedule("grid"),
        recheck=recheck("grid_frames"),
    output:
        **frames(["grid", "grid_by_language", "grid_counts", "selection"]),
    log:
        f"{LOGS}/grid_frames.log",
    localrule: True
    conda:
        ENV
    params:
        model=verbatim(LABELS[study.grid.model]),
        bootstrap=BOOTSTRAP,
        splits=SPLITS,
        rule=RULE,
        code=code_of("grid_frames"),
    script:
        "../scripts/grid_frames.py"


rule calibration_frame:
    """The grid's schedule, as a table."""
    input:
        schedule=schedule("grid"),
        recheck=recheck("calibration_frame"),
    output:
        rows=frame("calibration"),
    log:
        f"{LOGS}/calibration_frame.log",
    localrule: True
    conda:
        ENV
    params:
        code=code_of("calibration_frame"),
    script:
        "../scripts/calibration_frame.py"


rule conditions_frame:
    """Each prompt condition against the same run's native prompts."""
    input:
        scores=scores("conditions", rule=RULE),
        recheck=recheck("conditions_frame"),
    output:
        rows=frame("conditions"),
    log:
        f"{LOGS}/conditions_frame.log",
    localrule: True
    conda:
        ENV
    params:
        runs=RUNS,
        bootstrap=BOOTSTRAP,
        code=code_of("conditions_frame"),
    script:
        "../scripts/conditions_frame.py"


rule other_rule_frames:
    """What the claims read, again under the other scoring rule."""
    input:
        grid=scores("grid", rule=OTHER_RULE),
        conditions=scores("conditions", rule=OTHER_RULE),
        schedule=schedule("grid"),
        recheck=recheck("other_rule_frames"),
    output:
        **frames(RESCORED.values()),
    log:
        f"{LOGS}/other_rule_frames.log",
    localrule: True
    conda:
        ENV
    params:
        model=verbatim(LABELS[study.grid.model]),
        runs=RUNS,
        bootstrap=BOOTSTRAP,
        splits=SPLITS,
        code=code_of("other_rule_frames"),
    script:
        "../scripts/other_rule_frames.py"


rule audit_frames:
    """Every change under both scoring rules, and where responses drifted."""
    input:
        **{rule: scores("grid", "conditions", rule=rule) for rule in (RULE, OTHER_RULE)},
        recheck=recheck("audit_frames"),
    output:
        **frames(["scorer_audit", "drift"]),
    log:
        f"{LOGS}/audit_frames.log",
    localrule: True
    conda:
        ENV
    params:
        runs=RUNS,
        rules=[RULE, OTHER_RULE],
        bootstrap=BOOTSTRAP,
        code=code_of("audit_frames"),
    script:
        "../scripts/audit_frames.py"


rule controls_frame:
    """The matched controls and the noise floor."""
    input:
        scores=scores("grid", "controls", rule=RULE),
        responses=responses("grid", "controls"),
        schedule=schedule("controls"),
        recheck=recheck("controls_frame"),
    output:
        rows=frame("controls"),
    log:
        f"{LOGS}/controls_frame.log",
    localrule: True
    conda:
        ENV
    params:
        model=verbatim(LABELS[study.grid.model]),
        bootstrap=BOOTSTRAP,
        code=code_of("controls_frame"),
    script:
        "../scripts/controls_frame.py"


rule search_frame:
    """The per-language search's gain, as selected and held out."""
    input:
        grid=scores("grid", rule=RULE),
        search=scores("search", rule=RULE),
        recheck=recheck("search_frame"),
    output:
        rows=frame("search"),
    log:
        f"{LOGS}/search_frame.log",
    localrule: True
    conda:
        ENV
    params:
        model=verbatim(LABELS[study.grid.model]),
        splits=SPLITS,
        code=code_of("search_frame"),
    script:
        "../scripts/search_frame.py"
