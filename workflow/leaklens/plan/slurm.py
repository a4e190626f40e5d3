"""A job's needs as Snakemake resources, in the words of one site."""

from leaklens.config.site import Site
from leaklens.plan.job import Needs

RESOURCE_NAMES = (
    "mem_mb",
    "runtime",
    "gpu",
    "gpu_model",
    "gres",
    "slurm_partition",
    "slurm_account",
)


def resources_for(needs: Needs, site: Site, attempt: int) -> dict[str, int | str | None]:
    minutes = needs.minutes * attempt
    resources: dict[str, int | str | None] = {
        "mem_mb": needs.mem_mb * attempt,
        "runtime": f"{min(minutes, site.max_minutes or minutes)}m",
        "slurm_partition": site.gpu_partition if needs.gpus else site.cpu_partition,
        "slurm_account": site.account,
    }
    if not needs.gpus:
        return resources
    gpus = needs.gpus + (attempt - 1) * needs.more_gpus_on_retry
    if site.gpu_request == "gres":
        return resources | {"gres": ":".join(filter(None, ["gpu", site.gpu_model, str(gpus)]))}
    return resources | {"gpu": gpus, "gpu_model": site.gpu_model}


def gpus_for(gpu: object, gres: object) -> int:
    """How many GPUs a job's final resources ask for, whoever set them."""
    count = str(gres if str(gres).startswith("gpu:") else gpu).rpartition(":")[2]
    return int(count) if count.isdigit() else 0
