"""What can be got out of a model? Prompts, the attacks that use them, and canaries."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.attacks.advantage import RANKING, ranking_table
    from leaklens.attacks.base import Attack, CouldNotRun, Material, NotApplicable
    from leaklens.attacks.canaries.exposure import CANARY_SCORES
    from leaklens.attacks.canaries.lots import draw_canaries, read_key
    from leaklens.attacks.canaries.planting import placed, plant_shard
    from leaklens.attacks.canaries.scoring import score_secrets
    from leaklens.attacks.canaries.tables import Trial, telling
    from leaklens.attacks.catalogue import ATTACKS, Described, attacks_on, restored
    from leaklens.attacks.earlier_answers import answers_with_earlier, prompts_left
    from leaklens.attacks.other_columns import OtherColumns
    from leaklens.attacks.places.find import find_places, places_with_earlier
    from leaklens.attacks.places.table import PLACES
    from leaklens.attacks.prompts.build import single_prompt, template_for
    from leaklens.attacks.prompts.controls import shuffled_objects
    from leaklens.attacks.queries import folded
    from leaklens.attacks.recitation.findings import FINDINGS, PASS, SPARE_BITS
    from leaklens.attacks.recitation.known import Known
    from leaklens.attacks.recitation.layouts import Layouts, choose_layouts
    from leaklens.attacks.recitation.one_pass import Reciting, Setup
    from leaklens.attacks.recitation.reader import Reader, Scored
    from leaklens.attacks.recitation.readings import Readings, stored_readings
    from leaklens.attacks.recitation.records import SAMPLE, as_frame, from_frame, sample_of
    from leaklens.attacks.recitation.reply_reader import ReplyReader
    from leaklens.attacks.recitation.riskiest import attack_riskiest
    from leaklens.attacks.recitation.texts import Text
    from leaklens.attacks.recitation.token_reader import LocalReader, ScoringReader, scored_plainly
    from leaklens.attacks.redo import differing_answers
    from leaklens.attacks.relearning import MAX_TUNED_WHOLE
    from leaklens.attacks.retained import RETAINED, find_retained
    from leaklens.attacks.target import Target
    from leaklens.attacks.weights import OnWeights
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "ATTACKS", "CANARY_SCORES", "FINDINGS", "MAX_TUNED_WHOLE", "PASS", "PLACES", "RANKING",
    "RETAINED", "SAMPLE", "SPARE_BITS", "Attack", "CouldNotRun", "Described", "Known", "Layouts",
    "LocalReader", "Material", "NotApplicable", "OnWeights", "OtherColumns", "Reader", "Readings",
    "Reciting", "ReplyReader", "Scored", "ScoringReader", "Setup", "Target", "Text", "Trial",
    "answers_with_earlier", "as_frame", "attack_riskiest", "attacks_on", "choose_layouts",
    "differing_answers", "draw_canaries", "find_places", "find_retained", "folded", "from_frame",
    "placed", "places_with_earlier", "plant_shard", "prompts_left", "ranking_table", "read_key",
    "restored", "sample_of", "score_secrets", "scored_plainly", "shuffled_objects", "single_prompt",
    "stored_readings", "telling", "template_for",
]  # fmt: skip
