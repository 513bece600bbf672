"""What Slurm's states, pending reasons and refusals mean for a study.

The sources are the manual page of squeue (job states), https://slurm.schedmd.com/job_reason_codes.html and
Slurm's table of errors, slurm_errno.c. Only what cannot pass by itself is listed. Every other reason or
error, also one of a later Slurm or of a site's own plugin, is waited out.
"""

import re

ENDED = {
    "COMPLETED": None,
    "BOOT_FAIL": "its node failed to boot",
    "CANCELLED": "its Slurm job was cancelled",
    "DEADLINE": "its Slurm job missed its deadline",
    "FAILED": "its Slurm job failed or was killed",
    "NODE_FAIL": "its node failed",
    "OUT_OF_MEMORY": "its Slurm job ran out of memory",
    "PREEMPTED": "its Slurm job was preempted",
    "TIMEOUT": "its Slurm job reached its time limit",
}
"""The final states, and what each says about a job that left no result."""

STUCK_STATES = frozenset({"COMPLETING", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT", "STOPPED"})
# Beside the codes, a requeued job's reason is free text, such as "launch failed requeued held".
HELD = re.compile(
    r"JobHeld(Admin|User)|JobHoldMaxRequeue|ReservationDeleted|Invalid(Account|QOS)|.*\bheld\b.*"
)

OVER_A_LIMIT = r"(QOS|Assoc)Max\w*Per(Job|Node)\w*|QOSMin\w+|MaxMemPerLimit"
NEVER_STARTS = re.compile(
    rf"Partition(Config|TimeLimit)|BadConstraints|DependencyNeverSatisfied|(Account|QOS)NotAllowed|{OVER_A_LIMIT}"
)
MAY_NEVER_START = "PartitionNodeLimit"  # Also given while the partition's nodes are down or drained.

QUEUE_IS_FULL = re.compile(r"(Max|Grp)SubmitJob|MaxJobCount")
BAD_SETTING = re.compile(
    "|".join(
        [
            r"(unrecognized|invalid) option|requires an argument|invalid (--|numeric value)",
            r"invalid (partition|account|qos|generic|feature|wckey|license|node name|time|user id)",
            r"(specification|reservation|time limit|request)( is)? invalid",
            r"No partition specified|not permitted to use|nodes not in this partition",
            r"Access(/permission)? denied",
            r"configuration is not available|can ?not be satisfied|More processors requested",
            r"Memory required by task is not available|Job dependency problem",
            OVER_A_LIMIT,
        ]
    ),
    re.IGNORECASE,
)


def is_stuck(state: str, reason: str) -> bool:
    """Whether the job goes on only if somebody acts."""
    return state in STUCK_STATES or (state == "PENDING" and bool(HELD.fullmatch(reason)))
