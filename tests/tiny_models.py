"""Tiny stand-ins for pretrained models, with random weights and tokenizers of the three common kinds."""

import string

import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from tests.support import facts

CHAT = (
    "{% for m in messages %}<s>{{ m.role }} {{ m.content }}</s>{% endfor %}{{ '<s>assistant' * add_generation_prompt }}"
)
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
SPECIAL = {"pad_token": "<pad>", "eos_token": "</s>", "bos_token": "<s>", "unk_token": "<unk>"}


def make_tokenizer(kind, **options):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    alphabet = list(string.printable)
    if kind == "bert":
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        tokenizer.post_processor = processors.BertProcessing(("</s>", 1), ("<s>", 2))
        options |= {"cls_token": "<s>", "model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
    elif kind == "t5":  # a token's offsets include the space before it
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()])
        tokenizer.decoder = decoders.Metaspace()
        tokenizer.post_processor = processors.TemplateProcessing("$A </s>", "$A </s> $B </s>", [("</s>", 1)])
    else:
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    texts = [text for row in facts(40) for text in (row["context"], f"answer: Ada question: {row['question']}")]
    texts += [row["question"] for row in facts(40)]
    trainer = trainers.BpeTrainer(special_tokens=list(SPECIAL.values()), initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **{**SPECIAL, **options})


def save_tiny_models(folder):
    """A folder for each model, by its name."""
    bert, t5 = make_tokenizer("bert"), make_tokenizer("t5")
    gpt, chat = make_tokenizer("gpt", pad_token=None), make_tokenizer("gpt", chat_template=CHAT)
    ids = {"eos_token_id": 1, "bos_token_id": 2}

    def encoder(head, tokenizer=bert, **options):
        config = transformers.BertConfig(vocab_size=len(tokenizer), initializer_range=0.1, **SIZES, **options)
        return head(config), tokenizer

    transformers.set_seed(0)
    t5_sizes = {"d_model": 32, "d_ff": 64, "d_kv": 16, "num_layers": 2, "num_heads": 2}
    t5_config = transformers.T5Config(vocab_size=len(t5), decoder_start_token_id=0, **t5_sizes)
    gpt_config = transformers.GPT2Config(vocab_size=len(gpt), n_embd=32, n_layer=2, n_head=2, **ids)
    built = {
        "encoder": encoder(transformers.BertModel),
        "cross-encoder": encoder(transformers.BertForSequenceClassification, num_labels=1),
        "qa": encoder(transformers.BertForQuestionAnswering),
        "qa-sentencepiece": encoder(transformers.BertForQuestionAnswering, t5),
        "seq2seq": (transformers.T5ForConditionalGeneration(t5_config), t5),
        "causal": (transformers.GPT2LMHeadModel(gpt_config), gpt),
        "chat": (transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(chat), **SIZES, **ids)), chat),
    }
    for name, parts in built.items():
        for part in parts:
            part.save_pretrained(folder / name)
    return {name: str(folder / name) for name in built}
