"""Predictions for other tasks and recipes, against real steps of transformers and peft themselves."""

import pytest
import torch
import transformers
from memory_oracle import peak_bytes, small_config
from support import rows

BATCH, SEQ = 6, 48
ENCODER = {"hidden_size": 64, "intermediate_size": 192, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA = small_config("llama", 1024)
BERT = {"model_type": "bert", "vocab_size": 1024, **ENCODER}
VIT = {"model_type": "vit", "image_size": 64, "patch_size": 8, **ENCODER}
T5 = {"model_type": "t5", "vocab_size": 1024, "d_model": 64, "d_kv": 16, "d_ff": 192, "num_layers": 2}
T5 |= {"num_heads": 4, "decoder_start_token_id": 0}
CLIP = {"model_type": "clip", "text_config": {**ENCODER, "vocab_size": 1024}}
CLIP |= {"vision_config": {**ENCODER, "image_size": 64, "patch_size": 8}}


def ids():
    return torch.randint(1024, (BATCH, SEQ))


def text():
    return dict.fromkeys(("input_ids", "labels"), ids())


def paired_texts():
    return {"input_ids": ids(), "labels": ids()}


def labelled_text():
    return {"input_ids": ids(), "labels": torch.randint(2, (BATCH,))}


def labelled_images():
    return {"pixel_values": torch.randn(BATCH, 3, 64, 64), "labels": torch.randint(2, (BATCH,))}


def captioned_images():
    return {"pixel_values": torch.randn(BATCH, 3, 64, 64), "input_ids": ids(), "return_loss": True}


def build(config, auto_class="ForCausalLM", use_cache=False, **options):
    settings = transformers.AutoConfig.for_model(**config, use_cache=use_cache)
    return getattr(transformers, f"AutoModel{auto_class}").from_config(settings, **options).train()


def train(model, make_batch, optimizer=torch.optim.AdamW):
    updater = optimizer([parameter for parameter in model.parameters() if parameter.requires_grad])
    for _ in range(2):
        batch = make_batch()
        model(**batch).loss.backward()
        updater.step()
        updater.zero_grad()
        del batch


@pytest.fixture
def predict(tensorbench, config_file):
    def run(config, flags=""):
        common = f"--batches {BATCH} --seq {SEQ} --mode predict --device cpu --threads 1"
        if "--grad-checkpoint" not in flags:
            common += " --grad-checkpoint off"
        report = tensorbench.report("batch", config_file(config), *common.split(), *flags.split())
        assert report["summary"]["prediction_method"] == "dry_run"
        return report

    return run


def assert_close(report, work):
    assert report["summary"]["peak_bytes"] == pytest.approx(peak_bytes(work), rel=0.01)


@pytest.mark.parametrize(
    ("config", "architecture", "task", "auto_class", "make_batch"),
    [
        (BERT, "BertForMaskedLM", "masked-lm", "ForMaskedLM", paired_texts),
        (BERT, "BertForSequenceClassification", "classify", "ForSequenceClassification", labelled_text),
        (
            LLAMA | {"pad_token_id": 0},
            "LlamaForSequenceClassification",
            "classify",
            "ForSequenceClassification",
            labelled_text,
        ),
        (T5, "T5ForConditionalGeneration", "seq2seq", "ForSeq2SeqLM", paired_texts),
        (VIT, "ViTForImageClassification", "image", "ForImageClassification", labelled_images),
        (CLIP, "CLIPModel", "contrastive", "", captioned_images),
    ],
    ids=lambda value: value if isinstance(value, str) and value.islower() else "",
)
def test_the_task_follows_from_the_config(predict, config, architecture, task, auto_class, make_batch):
    report = predict(config | {"architectures": [architecture]})
    assert report["summary"]["task"] == task
    assert_close(report, lambda: train(build(config, auto_class), make_batch))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--lora 8", {"target_modules": "all-linear"}),
        (
            "--lora 8 --lora-targets q_proj v_proj --lora-dropout 0.1 --grad-checkpoint on",
            {"target_modules": ["q_proj", "v_proj"], "lora_dropout": 0.1},
        ),
    ],
)
def test_lora_is_that_of_peft(predict, flags, options):
    import peft

    def work():
        model = build(LLAMA)
        if "--grad-checkpoint on" in flags:
            model.activation_checkpointing_enable()
        train(peft.get_peft_model(model, peft.LoraConfig(r=8, **options)), text)

    assert_close(predict(LLAMA, flags), work)


def test_real_trials_confirm_a_lora(tensorbench, config_file):
    flags = "--lora 8 --seq 48 --memory-limit 8MiB --device cpu --threads 1"
    summary = tensorbench.report("batch", config_file(LLAMA), *flags.split())["summary"]
    assert summary["source"] == "measured"
    assert summary["max_batch"] == summary["predicted_max_batch"] > 1


def test_eager_attention_and_adafactor(predict):
    def adafactor(parameters):
        return transformers.Adafactor(parameters, lr=1e-3, relative_step=False, scale_parameter=False)

    report = predict(LLAMA, "--attention eager --optimizer adafactor")
    assert_close(report, lambda: train(build(LLAMA, attn_implementation="eager"), text, adafactor))


def test_an_inline_loop_keeps_the_last_output(predict):
    def work():
        model = build(LLAMA, use_cache=True)
        updater = torch.optim.AdamW(model.parameters())
        for _ in range(2):
            output = model(**text())
            updater.zero_grad()
            output.loss.backward()
            updater.step()

    assert_close(predict(LLAMA, "--loop inline"), work)


def test_evaluation(predict):
    assert_close(predict(LLAMA, "--phase eval"), torch.no_grad()(lambda: build(LLAMA).eval()(**text())))


def test_generation_bounds_any_split_into_prompt_and_answer(predict):
    def generate(prompt):
        model = build(LLAMA, use_cache=True).eval()
        model.generation_config.eos_token_id = None
        model.generate(torch.randint(1, 1024, (BATCH, prompt)), max_length=SEQ)

    report = predict(LLAMA, "--phase generate")
    assert_close(report, lambda: generate(SEQ - 1))
    assert peak_bytes(lambda: generate(SEQ // 2)) <= report["summary"]["peak_bytes"]


def test_the_peak_names_its_tensors(predict):
    largest = rows(predict(LLAMA, "--lora 8"), "peak_tensors")
    assert largest[0]["bytes"] == BATCH * SEQ * 1024 * 4
    table = {"name": "model.embed_tokens.weight", "role": "weights", "bytes": 1024 * 64 * 4}
    assert table | {"shape": "[1024, 64]", "dtype": "float32"} in largest
