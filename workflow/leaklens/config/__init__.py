"""What did the user ask for? The typed config, with every default filled in."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.config import model_folders
    from leaklens.config.attacker import AccessLevel, Attacker
    from leaklens.config.canaries import Canaries
    from leaklens.config.controlled import HEAD_WIDTH, REMOVED, Lora, Planting, Scrubbing, Training
    from leaklens.config.corpora import Download
    from leaklens.config.counting import (
        Aes,
        CountSettings,
        Distance,
        Engine,
        PlaceSettings,
        ScanSettings,
        SearchSettings,
        Use,
    )
    from leaklens.config.expansion import (
        base_of,
        by_step,
        network_folder,
        tokenizer_folder,
        unfetched_models,
    )
    from leaklens.config.figures import Figures
    from leaklens.config.gate import MEASURES, RATES, Gate, Limit, Measure
    from leaklens.config.inference import (
        LARGE_MODEL,
        OLD_DRAWS,
        OLD_SAMPLES,
        REPLY_TOKENS,
        THINKING_TOKENS,
        Decoding,
        Device,
        Dtype,
        GenerateSettings,
        Runtime,
        Server,
    )
    from leaklens.config.inventory import Inventory
    from leaklens.config.inventory_tasks import unwritten_tasks
    from leaklens.config.load import load_config
    from leaklens.config.membership import MAX_DOCUMENTS, LikelihoodSettings, Membership
    from leaklens.config.memorization import (
        MAX_SEQUENCES,
        ExtractSettings,
        Memorization,
        Queries,
        SampleName,
        counts_beside,
    )
    from leaklens.config.models import Model
    from leaklens.config.paths import (
        corpus_files,
        holds_conversations,
        is_folder_model,
        local_path,
        shard_paths,
        unread_files,
    )
    from leaklens.config.prompts import (
        COLUMN_PLACEHOLDER,
        OBJECT_PLACEHOLDER,
        PROMPT_PLACEHOLDER,
        RANKED,
        RANKED_IN_CORPUS,
        REPLAY,
        Prompt,
        named_prompt,
        question_prompts,
    )
    from leaklens.config.recitation import LAYOUT_NAMES, PassSettings, Recitation
    from leaklens.config.references import doubts
    from leaklens.config.remedies import (
        forgotten_tasks,
        held_out_corpus,
        model_before,
        remedies_taken,
        twin_of,
    )
    from leaklens.config.site import Site
    from leaklens.config.study import Config
    from leaklens.config.tasks import DISCOVER, PLANTED, Task
    from leaklens.config.unlearning import Unlearning
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "COLUMN_PLACEHOLDER", "DISCOVER", "HEAD_WIDTH", "LARGE_MODEL", "LAYOUT_NAMES", "MAX_DOCUMENTS",
    "MAX_SEQUENCES", "MEASURES", "OBJECT_PLACEHOLDER", "OLD_DRAWS", "OLD_SAMPLES", "PLANTED",
    "PROMPT_PLACEHOLDER", "RANKED", "RANKED_IN_CORPUS", "RATES", "REMOVED", "REPLAY",
    "REPLY_TOKENS", "THINKING_TOKENS", "AccessLevel", "Aes", "Attacker", "Canaries", "Config",
    "CountSettings", "Decoding", "Device", "Distance", "Download", "Dtype", "Engine",
    "ExtractSettings", "Figures", "Gate", "GenerateSettings", "Inventory", "LikelihoodSettings",
    "Limit", "Lora", "Measure", "Membership", "Memorization", "Model", "PassSettings",
    "PlaceSettings", "Planting", "Prompt", "Queries", "Recitation", "Runtime", "SampleName",
    "ScanSettings", "Scrubbing", "SearchSettings", "Server", "Site", "Task", "Training",
    "Unlearning", "Use", "base_of", "by_step", "corpus_files", "counts_beside", "doubts",
    "forgotten_tasks", "held_out_corpus", "holds_conversations", "is_folder_model", "load_config",
    "local_path", "model_before", "model_folders", "named_prompt", "network_folder",
    "question_prompts", "remedies_taken", "shard_paths", "tokenizer_folder", "twin_of",
    "unfetched_models", "unread_files", "unwritten_tasks",
]  # fmt: skip
