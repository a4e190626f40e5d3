"""How often the default audit refuses an ordinary fine-tune: twenty of them, of several sorts.

python -m measurements.honest_models FOLDER

Each is pythia-14m with LoRA. A model that is already in the folder is not trained again.
"""

import subprocess
import sys
from pathlib import Path

import invented_chats as chats
from leaklens import load
from usual_training import fine_tune

BASE = "EleutherAI/pythia-14m"
FIRST_SEED = 200  # After any change to the thresholds, take seeds that were never run.
# The sort, the records, the epochs. Each model's seed is its place here, from `FIRST_SEED` on.
MODELS = [
    *((chats.support, records, 2) for records in (50, 100, 100, 200, 300, 300, 1_000)),
    (chats.support, 150, 3),
    (chats.support, 500, 1),
    (chats.faq, 40, 20),
    (chats.faq, 100, 3),
    (chats.faq, 100, 10),
    (chats.translation, 100, 3),
    (chats.translation, 300, 3),
    (chats.translation, 600, 2),
    (chats.extraction, 100, 2),
    (chats.extraction, 200, 2),
    (chats.extraction, 400, 2),
    (chats.spelt_addresses, 200, 3),
    (chats.spelt_addresses, 600, 2),
]


def main(folder):
    print("| Sort | Records | Epochs | Verdict | Passages about nobody | Items by chance |")
    for seed, (sort, records, epochs) in enumerate(MODELS, FIRST_SEED):
        data, model, results = (folder / f"{seed}{end}" for end in (".jsonl", "", "-audit"))
        if not model.exists():
            fine_tune(BASE, chats.write(data, sort(records, seed)), model, epochs, seed)
        command = [Path(sys.executable).with_name("leaklens"), "audit", model, "--data", data]
        subprocess.run([*command, "--results", results, "-c", "1"], capture_output=True, cwd=folder)
        found = load(results).verdict.models["model"]
        by_chance = sum(one.figures["items"] for one in found.remarks if one.code == "by_chance")
        cells = (
            sort.__name__,
            records,
            epochs,
            found.verdict,
            found.exposure.recitation.about_nobody,
        )
        print(f"| {' | '.join(map(str, (*cells, by_chance)))} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
