"""May a model be released, and why?"""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.verdict.baseline import Disclosed, NewlyDisclosed, beyond
    from leaklens.verdict.by_attack import Tried, attack_summary, effort_curves
    from leaklens.verdict.canaries import with_sentences
    from leaklens.verdict.coverage import reach, trained_on
    from leaklens.verdict.decision import decide
    from leaklens.verdict.disclosures import COUNTED, DISCLOSURES, all_of, by_person
    from leaklens.verdict.evidence import EVIDENCE, Asking
    from leaklens.verdict.gate import require_open, write_tables, write_verdict
    from leaklens.verdict.judging import (
        JudgedFiles,
        StudyFiles,
        controls_of_models,
        judge_study,
        read_run,
    )
    from leaklens.verdict.membership import BLIND, MembershipResult, Row
    from leaklens.verdict.passages import PassFiles, recited_passages
    from leaklens.verdict.phrases import (
        counted,
        listed,
        named,
        nouns_of,
        people,
        percent,
        some,
        things,
    )
    from leaklens.verdict.record import (
        BY_SEVERITY,
        DO_NOT_RELEASE,
        EXCEEDED,
        NOT_EVALUATED,
        RELEASE,
        VERDICT,
        Check,
        ModelVerdict,
        Person,
        Remark,
        Ruling,
        Verdict,
        objections,
    )
    from leaklens.verdict.recovered import (
        IN_CORPUS,
        ByPrompt,
        by_pair,
        disclosed,
        in_any_answer,
        recovery,
        recovery_vs_queries,
    )
    from leaklens.verdict.remarks import inventory_caveats
    from leaklens.verdict.results import Results
    from leaklens.verdict.scoring import Scorer, score
    from leaklens.verdict.shares import Share
    from leaklens.verdict.study import StoredRun
    from leaklens.verdict.wording import signing
    from leaklens.verdict.wording.messages import check_message, gate_message, gate_warnings
    from leaklens.verdict.wording.screen import first_screen, paragraph_on
    from leaklens.verdict.wording.statements import words
    from leaklens.verdict.wording.terminal import verdict_notes, verdict_table
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "BLIND", "BY_SEVERITY", "COUNTED", "DISCLOSURES", "DO_NOT_RELEASE", "EVIDENCE", "EXCEEDED",
    "IN_CORPUS", "NOT_EVALUATED", "RELEASE", "VERDICT", "Asking", "ByPrompt", "Check", "Disclosed",
    "JudgedFiles", "MembershipResult", "ModelVerdict", "NewlyDisclosed", "PassFiles", "Person",
    "Remark", "Results", "Row", "Ruling", "Scorer", "Share", "StoredRun", "StudyFiles", "Tried",
    "Verdict", "all_of", "attack_summary", "beyond", "by_pair", "by_person", "check_message",
    "controls_of_models", "counted", "decide", "disclosed", "effort_curves", "first_screen",
    "gate_message", "gate_warnings", "in_any_answer", "inventory_caveats", "judge_study", "listed",
    "named", "nouns_of", "objections", "paragraph_on", "people", "percent", "reach", "read_run",
    "recited_passages", "recovery", "recovery_vs_queries", "require_open", "score", "signing",
    "some", "things", "trained_on", "verdict_notes", "verdict_table", "with_sentences", "words",
    "write_tables", "write_verdict",
]  # fmt: skip
