"""Which causal architectures of transformers `batch` can trace, each with its default config:
`python tests/benchmarks/architectures.py [MODEL_TYPE...]`."""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from warm_worker import WarmWorker

#: Memory without limit, so that no time goes into advice.
QUESTION = "--target h200 --memory-limit 1000TiB --precision bf16 --seq 32 --batches 2 --task causal-lm"
#: What published configs set, and without which transformers cannot build or run its own default.
COMPLETIONS = {
    "dbrx": {"attn_config": {"rope_theta": 500000, "clip_qkv": 8}},
    "deepseek_v2": {"num_experts_per_tok": 6},
    "dots1": {"n_routed_experts": 128, "n_shared_experts": 2, "num_experts_per_tok": 6},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "lfm2_moe": {"layer_types": ["conv", "conv", "full_attention", "conv"] * 8},
    "ministral": {"head_dim": 128},
    "nemotron": {"num_key_value_heads": 8},
}


def main(*model_types):
    model_types, failed = model_types or list(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES), []
    with WarmWorker() as worker, tempfile.TemporaryDirectory() as folder:
        for model_type in model_types:
            config = Path(folder, "config.json")
            config.write_text(json.dumps({"model_type": model_type, **COMPLETIONS.get(model_type, {})}))
            result = worker.batch(config, *QUESTION.split(), "--engine", "python")
            if result.get("prediction_method") == "dry_run" and not result["error"]:
                print(model_type, f"{result['seconds']:.1f} s", *result["log"], flush=True)
            else:
                failed.append(model_type)
                reason = (result["error"].splitlines() or result["log"])[-1].replace(f"{config}: ", "")
                print(model_type, "FAILED:", reason[:300], flush=True)
    print(f"{len(model_types) - len(failed)} of {len(model_types)} traced. Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
