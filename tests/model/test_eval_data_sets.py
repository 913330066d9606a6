"""`eval` on records, against transformers with one record at a time."""

import csv
import io
import json
from statistics import fmean

import peft
import pyarrow
import pyarrow.parquet
import pytest
from model_oracles import LIQUID_SCRIPT, save_liquid, save_with_tokenizer, scramble, token_losses
from support import rows

TEXTS = [
    "The keeper lit the lamp at dusk.",
    'She said, "wait";\nthe boat did not.',
    "Naïve cats on 12 roofs 🌧",
    "The keeper lit the lamp at dusk again.",
    "zq",
]
RECORDS = [{"id": f"a{number}", "text": text, "note": "by hand"} for number, text in enumerate(TEXTS)]


def turns(*contents):
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(contents)]


CHATS = [
    turns("Who lit it?", "The keeper."),
    [{"role": "system", "content": "Be brief."}, *turns("yes", "yes", "And then?", "It rained.")],
]
# [[ and ]] stand around what the assistant writes.
TEMPLATES = {
    "headers": "{% for m in messages %}<|start|>{{ m.role + '\n' }}{% if m.role == 'assistant' %}"
    "[[{{ m.content }}<|end|>{{ '\n' }}]]{% else %}{{ m.content }}<|end|>{{ '\n' }}{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|start|>{{ 'assistant\n' }}{% endif %}",
    "no generation prompt": "{{ bos_token }}{% for m in messages %}{% if m.role == 'assistant' %}"
    "[[ {{ m.content }}<|end|>]]{% else %}[INST] {{ m.content }} [/INST]{% endif %}{% endfor %}",
    "last turn differs": "{% for m in messages %}<|start|>{{ m.role }}:{% if m.role == 'assistant' %}"
    "[[{% if loop.last %} think {% endif %}{{ m.content }}<|end|>]]{% else %}{{ m.content }}<|end|>"
    "{% endif %}{% endfor %}{% if add_generation_prompt %}<|start|>assistant:{% endif %}",
}


def marked(template):
    return template.replace("[[", "{% generation %}").replace("]]", "{% endgeneration %}")


def unmarked(template):
    return template.replace("[[", "").replace("]]", "")


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_csv(records, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], **dialect)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def as_parquet(records):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file, row_group_size=2)
    return file.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data_sets")


@pytest.fixture(scope="module")
def saved(folder):
    return save_with_tokenizer(folder / "model", template=unmarked(TEMPLATES["headers"]))


@pytest.fixture
def command(folder, saved, tmp_path):
    def write(content, *flags, name="set.jsonl", model=folder / "model"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return "eval", model, "--data", tmp_path / name, *flags

    return write


@pytest.fixture
def evaluate(tensorbench, command):
    return lambda *arguments, **options: tensorbench.report(*command(*arguments, **options))


def assert_scores(report, expected):
    """`expected` has the losses of each record's scored tokens."""
    assert [row["tokens"] for row in rows(report, "records")] == list(map(len, expected))
    assert [row["loss"] for row in rows(report, "records")] == pytest.approx(
        list(map(fmean, expected)), abs=1e-5
    )
    everything = [loss for losses in expected for loss in losses]
    assert report["summary"]["tokens"] == len(everything)
    assert report["summary"]["val_loss"] == pytest.approx(fmean(everything), abs=1e-5)


def text_losses(model, tokenizer):
    return [token_losses(model, tokenizer.encode(text)) for text in TEXTS]


def answer_losses(model, tokenizer, template):
    losses = []
    for chat in CHATS:
        encoded = tokenizer.apply_chat_template(
            chat, chat_template=marked(template), return_dict=True, return_assistant_tokens_mask=True
        )
        pairs = zip(token_losses(model, encoded["input_ids"]), encoded["assistant_masks"][1:], strict=True)
        losses.append([loss for loss, is_answer in pairs if is_answer])
    return losses


FILES = {
    "no_extension": as_lines(RECORDS),
    "windows.JSONL": ("\ufeff" + as_lines(RECORDS) + "\n").replace("\n", "\r\n"),
    "array.jsonl": json.dumps(RECORDS, indent=1),
    "set.csv": as_csv(RECORDS),
    "semicolons.csv": as_csv(RECORDS, delimiter=";"),
    "excel.csv": "\ufeffsep=;\r\n" + as_csv(RECORDS, delimiter=";") + ";;\r\n",
    "typed.csv": "id, text\n" + "".join("1, " + as_csv([{"": text}]).partition("\n")[2] for text in TEXTS),
    "utf16.tsv": as_csv(RECORDS, delimiter="\t").encode("utf-16"),
    "set.parquet": as_parquet([{"id": "x", "stars": 3, "review": text} for text in TEXTS]),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_losses_of_its_texts(evaluate, saved, name):
    report = evaluate(FILES[name], "--token-losses", 0, name=name)
    assert_scores(report, text_losses(*saved))
    assert report["warnings"] == []


def test_the_worst_records_are_listed_with_their_text_and_tokens(tensorbench, command, saved, tmp_path):
    content = "\n" + as_lines([{"text": "unused", "Story": text} for text in TEXTS] + [{"Story": ""}])
    printed = tensorbench.run(
        *command(content, "--field", "story", "--json", tmp_path / "report.json")
    ).stdout
    report, expected = json.loads((tmp_path / "report.json").read_text()), text_losses(*saved)
    order = sorted(range(len(TEXTS)), key=lambda index: -fmean(expected[index]))
    assert [(row["line"], row["text"]) for row in rows(report, "worst_records")] == [
        (index + 2, TEXTS[index].replace("\n", " ")) for index in order
    ]
    assert TEXTS[0] in printed
    assert "No token to score: 1 record (line 7)" in report["warnings"][0]
    tokens = [row for row in rows(report, "token_losses") if row["record"] == 3]
    assert "".join(row["token"] for row in tokens) == TEXTS[2]
    assert [row["loss"] for row in tokens[1:]] == pytest.approx(expected[2], abs=1e-4)


LONG_ROPE = {"rope_type": "longrope", "rope_theta": 500.0, "original_max_position_embeddings": 14}
LONG_ROPE |= {"short_factor": [1.0] * 4, "long_factor": [1.0, 2.0, 3.0, 5.0]}


@pytest.mark.parametrize(
    ("family", "settings"), [("gpt2", {}), ("mistral", {}), ("llama", {"rope_parameters": LONG_ROPE})]
)
def test_records_get_the_bos_of_their_tokenizer_and_never_affect_each_other(
    evaluate, tmp_path, family, settings
):
    expected = text_losses(*save_with_tokenizer(tmp_path / "other", family, wants_bos=True, **settings))
    assert_scores(evaluate(as_lines(RECORDS), model=tmp_path / "other"), expected)


def test_an_adapter_uses_the_tokenizer_of_its_base(evaluate, tmp_path):
    base, tokenizer = save_with_tokenizer(tmp_path / "base", template=unmarked(TEMPLATES["headers"]))
    base.name_or_path = base.config.name_or_path = str(tmp_path / "base")
    model = peft.get_peft_model(base, peft.LoraConfig(r=2, task_type="CAUSAL_LM"))
    scramble(model.base_model.model.model.layers[0].self_attn.q_proj.lora_B)
    model.save_pretrained(tmp_path / "adapter")
    content = as_lines({"messages": chat} for chat in CHATS)
    report = evaluate(content, "--loss-on", "assistant", model=tmp_path / "adapter")
    assert_scores(report, answer_losses(model.eval(), tokenizer, TEMPLATES["headers"]))


def test_a_script_scores_records(evaluate, saved, folder, tmp_path):
    model = save_liquid(tmp_path / "liquid.pt", vocab_size=len(saved[1]))
    flags = ("--script", LIQUID_SCRIPT, "--tokenizer", folder / "model")
    assert_scores(
        evaluate(as_lines(RECORDS), *flags, model=tmp_path / "liquid.pt"), text_losses(model, saved[1])
    )


def test_a_long_record_is_scored_once_with_a_stride(evaluate, saved):
    model, tokenizer = saved
    ids = [tokenizer.bos_token_id, *tokenizer.encode(TEXTS[1])]
    expected = token_losses(model, ids[:9])
    expected += [token_losses(model, [ids[0], *ids[end - 8 : end]])[-1] for end in range(10, len(ids) + 1)]
    report = evaluate(as_lines(RECORDS[1:2]), "--context", 8, "--stride", 1, "--bos", "--n-batches", 3)
    assert_scores(report, [expected])
    assert [text[:23] for text in report["warnings"]] == [
        "--n-batches has no effe",
        "Longer than the 8 token",
    ]


SHARE_GPT = {"system": "system", "user": "human", "assistant": "gpt"}
CHAT_FILES = {
    "chat.parquet": as_parquet([{"prompt": "unused", "messages": chat} for chat in CHATS]),
    "chat.csv": as_csv([{"chosen": json.dumps(chat)} for chat in CHATS]),
    "pandas.csv": as_csv([{"": row, "messages": chat} for row, chat in enumerate(CHATS)]),
    "sharegpt.jsonl": as_lines(
        {"conversations": [{"from": SHARE_GPT[turn["role"]], "value": turn["content"]} for turn in chat]}
        for chat in CHATS
    ),
    "pairs.jsonl": as_lines({"prompt": chat[:-1], "completion": chat[-1:]} for chat in CHATS),
}


@pytest.mark.parametrize("name", CHAT_FILES)
def test_conversations_get_the_chat_template(evaluate, saved, name):
    model, tokenizer = saved
    expected = [token_losses(model, tokenizer.apply_chat_template(chat)["input_ids"]) for chat in CHATS]
    report = evaluate(CHAT_FILES[name], "--token-losses", 0, name=name)
    assert_scores(report, expected)
    assert rows(report, "records")[0]["text"] == "user: Who lit it? assistant: The keeper."


@pytest.mark.parametrize(
    ("name", "form"), [*((name, unmarked) for name in TEMPLATES), ("no generation prompt", marked)]
)
def test_loss_on_assistant_scores_what_transformers_masks(evaluate, tmp_path, name, form):
    model, tokenizer = save_with_tokenizer(tmp_path / "chat", template=form(TEMPLATES[name]))
    content = as_lines({"messages": chat} for chat in CHATS)
    report = evaluate(content, "--loss-on", "assistant", "--token-losses", 0, model=tmp_path / "chat")
    assert_scores(report, answer_losses(model, tokenizer, TEMPLATES[name]))


def test_loss_on_assistant_scores_the_completion_of_a_prompt(evaluate, saved):
    model, tokenizer = saved
    report = evaluate(as_lines([{"prompt": "Who?", "completion": " The keeper."}]), "--loss-on", "assistant")
    expected = token_losses(model, tokenizer.encode("Who? The keeper."))[len(tokenizer.encode("Who?")) - 1 :]
    assert_scores(report, [expected])


def test_a_pattern_joins_the_fields_of_the_first_records(evaluate, saved):
    model, tokenizer = saved
    content = as_lines([{"ask": "Who {else}?", "Reply": "The keeper."}]) + "never read"
    flags = ("--field", r"Q: {ask}\nA:\n{reply}<|end|>", "--max-records", 1, "--token-losses", 0)
    prompt = "Q: Who {else}?\nA:\n"
    expected = token_losses(model, tokenizer.encode(prompt + "The keeper.<|end|>"))
    assert_scores(evaluate(content, *flags), [expected])
    report = evaluate(content, *flags, "--loss-on", "assistant")
    assert_scores(report, [expected[len(tokenizer.encode(prompt)) - 1 :]])
    assert "the first 1 record" in report["answer"]


def test_a_pattern_takes_a_number_as_its_text(evaluate, saved):
    model, tokenizer = saved
    report = evaluate(as_lines([{"ask": "How many?", "reply": 42}]), "--field", "{ask} {reply}")
    assert_scores(report, [token_losses(model, tokenizer.encode("How many? 42"))])


GOOD = '{"text": "a cat"}\n'
GOOD_CHAT = as_lines([{"messages": CHATS[0]}])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", GOOD + '\n{"text": "cut', "line 3 is not valid JSON"),
        ("a.jsonl", GOOD + "[1]", "line 2 is not a record"),
        ("a.jsonl", GOOD + '{"text": null}', "line 2 has no text in its field 'text'"),
        ("a.jsonl", GOOD + json.dumps({"text": CHATS[0]}), "line 2 has a list"),
        ("a.jsonl", GOOD.encode() + b'{"text": "caf\xe9"}', "line 2 is not UTF-8"),
        ("a.jsonl", GOOD + r'{"text": "cut \ud83c"}', "line 2 has half of a character"),
        ("a.jsonl", GOOD_CHAT + '{"messages": [{"role": "user"}]}', "line 2 has a message, number 1"),
        ("a.jsonl", '{"question": "why", "answer": "so"}', "('question', 'answer') to score"),
        ("a.jsonl", '{"input_ids": [1, 2], "labels": [1, 2]}', "token ids, not text"),
        ("a.json", '[{"ask": "why", "hint": "", "say": "so"}]', r"--field '{ask}\n{hint}\n{say}'"),
        ("a.json", json.dumps({"data": RECORDS}, indent=1), "line 1 starts a JSON object of several lines"),
        ("a.jsonl", "\n\n", "has no records"),
        ("a.csv", 'id,text\n1,"two\nlines"\n2,a comma, unquoted\n', "line 4 has 3 cells"),
        ("a.csv", 'text\nfine\n"never closed\n', "line 3 is not valid CSV"),
        ("a.csv", "There is no header.\nOnly texts.\n", "line 1 must name the columns"),
        ("a.parquet", as_parquet([{"text": "a cat"}, {"text": None}]), "record 2 has no text"),
        ("a.parquet", as_parquet(RECORDS)[:-20], "not a whole Parquet file"),
        ("a.arrow", b"\xff\xff\xff\xff\0\0", "is an Arrow table"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[:30],
)
def test_a_malformed_file_is_refused_with_the_place(tensorbench, command, name, content, message):
    refusal = tensorbench.refusal(*command(content, name=name))
    assert message in refusal and name in refusal and "Traceback" not in refusal


def test_what_the_flags_ask_for_is_never_replaced(tensorbench, command, tmp_path):
    assert "needs messages" in tensorbench.refusal(*command(GOOD, "--loss-on", "assistant"))
    assert "Its fields are 'text'" in tensorbench.refusal(*command(GOOD, "--field", "body"))
    assert "only the chat template" in tensorbench.refusal(*command(GOOD_CHAT, "--field", "Q: {messages}"))
    assert "not the Hub's model" in tensorbench.refusal(*command(GOOD, model="distilgpt2"))
    save_with_tokenizer(tmp_path / "base")
    assert "no chat template" in tensorbench.refusal(*command(GOOD_CHAT, model=tmp_path / "base"))
