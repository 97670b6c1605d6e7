from transformers import AutoTokenizer, T5ForConditionalGeneration

state = {}


def handle(data, context):
    if not state:
        folder = context.system_properties["model_dir"]
        state["model"] = T5ForConditionalGeneration.from_pretrained(folder)
        state["tokenizer"] = AutoTokenizer.from_pretrained("google-t5/t5-small")
    if data is None:
        return None
    texts = []
    for row in data:
        text = row.get("data") or row.get("body")
        text = text.decode("utf-8") if isinstance(text, (bytes, bytearray)) else text
        texts.append("translate English to German: " + text.strip())
    inputs = state["tokenizer"](texts, return_tensors="pt", padding=True, truncation=True)
    ids = state["model"].generate(
        inputs.input_ids, attention_mask=inputs.attention_mask, num_beams=2
    )
    return state["tokenizer"].batch_decode(ids, skip_special_tokens=True)
