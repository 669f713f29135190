import pytest

WORDS = [
    "<end>",
    "<other>",
    "\nANSWER: 1",
    "\nANSWER: DATA_UNCERTAIN",
    "\nANSWER: MODEL_UNCERTAIN",
    "<answer>1</answer><confidence>0.9</confidence>",
    "<answer>1</answer><confidence>0.1</confidence>",
    "<answer>2</answer><confidence>0.9</confidence>",
]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }} {{ m.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}assistant {% endif %}"
)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a random Llama whose few tokens are whole replies, so that some replies earn
    more than others from the first step."""
    pytest.importorskip("trl", reason="training needs `make .venv/installed-train`")
    import tokenizers
    import transformers

    vocabulary = {word: number for number, word in enumerate(WORDS)}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<other>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Split("\n\n", "removed")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", pad_token="<end>", chat_template=TEMPLATE
    )
    transformers.set_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(WORDS),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        bos_token_id=None,
        eos_token_id=0,
        pad_token_id=0,
    )
    folder = tmp_path_factory.mktemp("tiny")
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
