"""The report, the record for signing, and the manifest."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.base import Provenance, Record
from leaklens.base.locations import CAPTIONS
from leaklens.base.storage import write_text
from leaklens.config import Config, unread_files
from leaklens.items import Mask
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.mask_key import mask_key_if_used
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.counting import PASSAGES_FILE
from leaklens.pipeline.steps.models import model_source
from leaklens.pipeline.steps.pairs import LoadPairs
from leaklens.pipeline.steps.people import people_file, people_to_censor
from leaklens.pipeline.steps.targets import published
from leaklens.pipeline.steps.verdict import disclosures_file
from leaklens.pipeline.verification.manifest import build_manifest

if TYPE_CHECKING:
    from leaklens.report import Censor


SIGNOFF_FILE = "signoff.html"


class ReportPage(Step):
    """Put the findings, figures, tables, pairs, warnings and provenance in one HTML file."""

    output = "report.html"

    @staticmethod
    def plan(study: Study) -> Job:
        facts = [name for name, task in study.config.tasks.items() if not task.personal]
        return Job(
            inputs={
                "outputs": [
                    f for f in published(study) if not f.is_relative_to(study.file("private"))
                ],
                "passages": [study.file(PASSAGES_FILE, task=task) for task in facts],
                "mask_key": mask_key_if_used(study),
                "people": people_file(study),
                "disclosures": disclosures_file(study),
            },
            settings={"config": study.shown_config, "unread": list(unread_files(study.config))},
            unkeyed_inputs=[
                path.read_text(encoding="utf-8") for path in sorted(CAPTIONS.glob("*.rst"))
            ],
            needs=Needs(mem_mb=4_000),
            personal=True,
        )

    @staticmethod
    def run(
        results: Path,
        outputs: list[Path],
        passages: list[Path],
        config: Config,
        page: Path,
        signoff: Path,
        mask_key: Path | None,
        unread: list[str],
        people: Path | None,
        disclosures: Path | None,
    ) -> Notes:
        from leaklens.report import build_page, build_signoff, caveats_of
        from leaklens.verdict import Results

        study = Results(results, config, [*outputs, *passages], unread, people, disclosures)
        built = build_page(study, Mask(mask_key))
        write_text(page, built.html, private=not config.mask_pii)
        write_text(signoff, build_signoff(study, Mask(mask_key)), private=not config.mask_pii)
        return {
            "masked": config.mask_pii,
            "left_out": built.left_out,
            "cleared": study.verdict.cleared,
            # A run ends with these.
            "warnings": [
                sentence for caveat in caveats_of(study, []) for sentence in caveat.sentences
            ],
        }


class Manifest(Step):
    """Record how each output came to be."""

    output = "manifest.json"

    @staticmethod
    def plan(study: Study) -> Job:
        config = study.config
        listed = [shard for corpus in config.counted_corpora() for shard in shards(study, corpus)]
        sources = [
            *listed,
            *(
                file
                for task in config.tasks
                for _, file in study.job(LoadPairs, task=task).all_sources
            ),
            *(model_source(study, model) for model in config.models),
        ]
        return Job(
            inputs={
                "outputs": [*published(study), study.output(ReportPage), study.file(SIGNOFF_FILE)],
                "people": people_to_censor(study),
            },
            settings={
                "config": study.shown_config,
                "working_directory": str(Path.cwd()),
                "locations": {source.key: str(source.path) for source in sources},
                "shard_names": {shard.key: shard.name for shard in listed},
            },
        )

    @staticmethod
    def run(
        results: Path,
        outputs: list[Path],
        config: dict[str, Any],
        working_directory: Path,
        locations: dict[str, Path],
        shard_names: dict[str, str],
        manifest: Path,
        people: Path | None,
    ) -> None:
        from leaklens.report import Censor

        Provenance(results).remove_all_but(outputs)
        built = build_manifest(results, outputs, config, working_directory, locations, shard_names)
        censor = Censor.for_people(people)
        _withhold_subsets(built.outputs.values(), censor)
        for record in built.outputs.values():  # A warning may quote a file's name.
            record.warnings = list(map(censor.sentence, record.warnings))
            if "unread" in record.settings:
                record.settings["unread"] = list(map(censor.sentence, record.settings["unread"]))
        write_text(manifest, built.model_dump_json(indent=1) + "\n")


def _withhold_subsets(records: Collection[Record], censor: "Censor") -> None:
    """Mask the names of subsets, which are the only text of the corpus in a record."""
    import polars as pl

    names = sorted({name for record in records for name in record.notes.get("subsets", ())})
    shown = dict(zip(names, censor.labels(pl.Series(names, dtype=pl.String)), strict=True))
    for notes in (record.notes for record in records if "subsets" in record.notes):
        documents = Counter[str]()
        for name, count in notes["subsets"].items():
            documents[shown[name]] += count
        notes["subsets"] = dict(documents)
