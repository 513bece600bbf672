"""The lines that do not carry over: those that can be left out, and those that would change the answer."""

from seismatch_adapters.ert_config.configuration import Configuration

OUTLIERS = "data that conflict with the prior are flagged and kept. See `conflicting_data`"
LEFT_OUT = {
    **dict.fromkeys(
        ("ENSPATH", "RUNPATH_FILE", "UPDATE_LOG_PATH", "JOBNAME"),
        "a study keeps and names its own files and jobs",
    ),
    **dict.fromkeys(("SUMMARY", "RFT", "SEISMIC"), "what is observed is read without being listed"),
    **dict.fromkeys(("ENKF_ALPHA", "STD_CUTOFF"), "no datum is dropped by this rule"),
    **dict.fromkeys(
        ("LOAD_WORKFLOW", "LOAD_WORKFLOW_JOB", "WORKFLOW_JOB_DIRECTORY", "CREATE_WORKFLOW_FROM_JOB"),
        "there are no workflows",
    ),
    **dict.fromkeys(("MAX_RUNNING", "REALIZATION_MEMORY", "SUBMIT_SLEEP"), "this executor has no use for it"),
    "ZONEMAP": "no RFT is observed",
    "STOP_LONG_RUNNING": "a run is stopped after some ten times the longest so far. See `executor.timeout`",
    "APPROXIMATE_MISSING_RFT_VALUES": "a run that lacks an observed value fails",
}
REFUSED = {
    "SURFACE": "surfaces are not updated here, and without this one the answer would change",
    "SIMULATION_JOB": "write this step as FORWARD_MODEL NAME(<KEY>=value, ...)",
    "SCHEDULE_PREDICTION_FILE": "write it as RUN_TEMPLATE or GEN_KW",
    **dict.fromkeys(
        ("GEN_PARAM", "MULTFLT", "MULTZ", "RELPERM", "EQUIL", "HAVANA_FAULT"),
        "write these parameters as GEN_KW",
    ),
    "GEN_KW_TAG_FORMAT": "templates hold their names as <NAME>",
    "UPDATE_PATH": "write it as SETENV NAME value:$NAME",
    "LOCAL_CONFIG": "local updates are stated with `localization` in the case",
}
AFTERWARDS = ("POST_SIMULATION", "POST_UPDATE", "POST_EXPERIMENT")


def review_leftovers(config: Configuration) -> None:
    """Call it last."""
    for line in config.all("HOOK_WORKFLOW", "HOOK_WORKFLOW_JOB"):
        with config.collecting():
            if line.word(max(len(line.words) - 1, 1)) not in AFTERWARDS:
                cure = "Run it by hand or as a step if it is needed, and take this line out"
                raise line.error(f"{line.word(0)} runs before runs or updates, and may change them. {cure}")
            config.note(line, f"{line.word(0)} is not run. See `seismatch export`")
    noted = set()
    for line in config.unread():
        keyword, meant = line.keyword.upper(), config.meant(line.keyword)
        with config.collecting():
            if keyword in REFUSED:
                raise line.error(REFUSED[keyword])
            if meant:
                raise line.error(f"ERT passes over this spelling. Write {meant}, or take the line out")
            if keyword not in noted:
                noted.add(keyword)
                config.note(
                    line,
                    f"left out: {LEFT_OUT.get(keyword, 'this keyword is not known, and ERT ignores it too')}",
                )
