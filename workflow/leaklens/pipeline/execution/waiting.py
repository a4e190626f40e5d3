"""Why SLURM does not start a job, and whether waiting can help."""

import re
from typing import NamedTuple

from leaklens.pipeline.execution import cluster

_ITS_TURN_WILL_COME = re.compile("None|Priority|Resources|BeginTime|Prolog|Cleaning|Licenses|$")
_NODES_ARE_AWAY = re.compile("ReqNodeNotAvail|Nodes required for job are DOWN")
_SMALLER = "Set `max_minutes` in the site's file, or ask for less with `--set-resources`."
_HOPELESS = {
    r"Partition(Time|Node)Limit|PartitionConfig|(QOS|Assoc)\w*(PerJob|PerNode|Min[A-Z])": _SMALLER,
    "DependencyNeverSatisfied": "Take `--dependency` out of the options for sbatch.",
    "BadConstraints|Invalid(Account|QOS)|(Account|QOS)NotAllowed": "Mend it in the site's file.",
}
_OUT_OF_SERVICE = re.compile("down|drain|fail|future|unk|inval")


class Wait(NamedTuple):
    """What to tell the user about a job that is pending."""

    advice: str
    is_hopeless: bool = False


def judged(job_id: str, queued: cluster.Queued) -> Wait | None:
    """Judge a pending job by its reason. None for one that merely waits its turn."""
    if _ITS_TURN_WILL_COME.match(queued.reason):
        return None
    for pattern, remedy in _HOPELESS.items():
        if re.match(pattern, queued.reason):
            return Wait(remedy, is_hopeless=True)
    if _NODES_ARE_AWAY.match(queued.reason) and _lacks_nodes(queued):
        return Wait("Its nodes are out of service. Ask for others, or run again later.", True)
    if re.search("held", queued.reason, re.IGNORECASE):
        return Wait(f"It starts after `scontrol release {job_id}`.")
    return Wait("This run waits for it.")


def _lacks_nodes(queued: cluster.Queued) -> bool:
    """SLURM gives the same reason while usable nodes are only busy or reserved, so this asks."""
    states = cluster.node_states(queued.partition, queued.nodes)
    away = [bool(_OUT_OF_SERVICE.match(state)) for state in states]
    return any(away) if queued.nodes else bool(away) and all(away)
