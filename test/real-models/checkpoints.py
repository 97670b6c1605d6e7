"""Writes a checkpoint as pytorch_model.bin: KIND FOLDER. The tiny ones have seeded random weights."""
import sys

import torch
import transformers as tf

kind, folder = sys.argv[1:]
torch.manual_seed(0)
tokenizer = tf.AutoTokenizer.from_pretrained("google-t5/t5-small" if kind == "t5-small" else "distilbert/distilgpt2")
ends = {"vocab_size": len(tokenizer), "bos_token_id": tokenizer.eos_token_id, "eos_token_id": tokenizer.eos_token_id}
# Large, untied weights keep a random model from repeating one token.
common = {**ends, "initializer_range": 0.5, "tie_word_embeddings": False}

if kind == "t5-small":
    model = tf.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
elif kind == "gpt-neo":
    # A window shorter than the texts, so that local attention matters.
    layers = {"num_layers": 2, "attention_types": [[["global", "local"], 1]], "window_size": 8}
    model = tf.GPTNeoForCausalLM(tf.GPTNeoConfig(hidden_size=32, num_heads=4, **layers, **common))
elif kind == "gpt-neox":
    model = tf.GPTNeoXForCausalLM(tf.GPTNeoXConfig(hidden_size=32, num_attention_heads=4, num_hidden_layers=2, intermediate_size=64, **common))
elif kind == "codegen":
    model = tf.CodeGenForCausalLM(tf.CodeGenConfig(n_embd=32, n_head=4, n_layer=2, rotary_dim=4, **common))
elif kind == "codet5":
    # CodeT5 is a T5 with RoBERTa's kind of tokenizer.
    tokenizer = tf.AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4, "vocab_size": len(tokenizer)}
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    model = tf.T5ForConditionalGeneration(tf.T5Config(**sizes, **ids, tie_word_embeddings=False, initializer_factor=1.5))

model.save_pretrained(folder, safe_serialization=False)
tokenizer.save_pretrained(folder)
print("null")
