"""Tiny random models in real architectures, with a real byte-level tokenizer."""

from functools import cache

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from numlens.paths import SAMPLE

SHAPE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
MODERN = SHAPE | {"intermediate_size": 48, "num_key_value_heads": 2}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# name: (model type, config, whether packing is exact)
ARCHITECTURES = {
    "llama": ("llama", MODERN, True),
    "llama-3.1-8b": ("llama", MODERN | {"rope_parameters": LLAMA3_ROPE}, True),
    "llama-3.1-70b": (
        "llama",
        MODERN
        | {"rope_parameters": LLAMA3_ROPE, "num_attention_heads": 8, "num_key_value_heads": 1},
        True,
    ),
    "qwen2.5-3b": ("qwen2", MODERN | {"tie_word_embeddings": True, "sliding_window": 32768}, True),
    "qwen2.5-32b": ("qwen2", MODERN | {"tie_word_embeddings": False}, True),
    "gpt2": ("gpt2", SHAPE, True),
    "gpt-neox": ("gpt_neox", SHAPE | {"intermediate_size": 48}, True),
    "qwen3": ("qwen3", MODERN | {"head_dim": 8}, True),
    "sliding": ("mistral", MODERN | {"sliding_window": 4}, False),
    "softcap": ("gemma2", MODERN | {"sliding_window": 4, "head_dim": 8}, False),
    "alibi": ("bloom", SHAPE, False),
    "recurrent": ("mamba", {"hidden_size": 32, "num_hidden_layers": 3, "state_size": 4}, False),
}
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}user: {{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


@cache
def _vocabulary():
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    texts = SAMPLE.read_text(encoding="utf-8").replace(",", " ").splitlines()[::10]
    texts += ["Q: What is the area of X Jr.? In what year was Y (Z)? born die Yes No"] * 200
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    options = {"special_tokens": ["<s>", "</s>"], "initial_alphabet": alphabet}
    bpe.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=600, show_progress=False, **options)
    )
    return bpe.to_str()


def make_tokenizer(*, adds="$A"):
    bpe = Tokenizer.from_str(_vocabulary())
    bpe.post_processor = processors.TemplateProcessing(
        adds, special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=bpe, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    )


def save_tiny(folder, architecture="llama", seed=0):
    """Save a checkpoint that, like many real ones, ships sampling and a repetition penalty."""
    model_type, shape, _ = ARCHITECTURES[architecture]
    tokenizer = make_tokenizer()
    ids = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    config = hf.AutoConfig.for_model(
        model_type, vocab_size=len(tokenizer), initializer_range=0.2, **ids, **shape
    )
    torch.manual_seed(seed)
    model = hf.AutoModelForCausalLM.from_config(config)
    model.generation_config.update(do_sample=True, temperature=2.0, repetition_penalty=1.5)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_adapter(folder, base, seed=0, **options):
    """Save a LoRA that changes the model's outputs, and return the adapted model."""
    import peft

    torch.manual_seed(seed)
    config = peft.LoraConfig(
        **{"target_modules": "all-linear", "init_lora_weights": False} | options
    )
    model = peft.get_peft_model(hf.AutoModelForCausalLM.from_pretrained(str(base)), config)
    model.save_pretrained(folder)
    return model.eval()


class Plain:
    """transformers used the ordinary way, one prompt at a time."""

    def __init__(self, source):
        self.tokenizer = hf.AutoTokenizer.from_pretrained(source)
        self.model = hf.AutoModelForCausalLM.from_pretrained(
            source, dtype="float32", attn_implementation="eager"
        ).eval()
        base = self.model.base_model
        self.blocks = base.h if hasattr(base, "h") else base.layers

    @torch.no_grad()
    def states(self, prompt):
        seen = []
        hooks = [self.blocks[0].register_forward_pre_hook(lambda _, args: seen.append(args[0]))]
        for block in self.blocks:
            hooks.append(block.register_forward_hook(lambda _, __, out: seen.append(_first(out))))
        self.model(self.tokenizer(prompt, return_tensors="pt").input_ids)
        for hook in hooks:
            hook.remove()
        return torch.stack([state[0, -1] for state in seen]).numpy()

    def complete(self, prompt, limit):
        ids = self.tokenizer(prompt, return_tensors="pt").input_ids
        options = {"do_sample": False, "repetition_penalty": 1.0, "max_new_tokens": limit}
        output = self.model.generate(ids, attention_mask=torch.ones_like(ids), **options)
        return self.tokenizer.decode(output[0, ids.shape[1] :], skip_special_tokens=True)

    def edit(self, edit):
        """Hook one edit in, until the returned handle is closed."""

        def shift(hidden):
            if hidden.shape[1] > max(edit.position, 1):  # not a step of generation
                hidden[0, edit.position] += torch.from_numpy(edit.vector).float()

        if edit.layer == 0:
            return self.blocks[0].register_forward_pre_hook(lambda _, args: shift(args[0]))
        return self.blocks[edit.layer - 1].register_forward_hook(
            lambda _, __, out: shift(_first(out))
        )


def _first(output):
    return output if isinstance(output, torch.Tensor) else output[0]


def never(text):
    """As a request's `ended`, it lets a reply take all its tokens."""
    return False


def scarce(most):
    """Return a hook for an embedding, under which a pass of more tokens runs out of memory."""

    def check(_, inputs):
        if inputs[0].numel() > most:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    return check
