"""Prints what OpenAI's Python client gets: ADDRESS KEY RECORDING."""

import json
import sys
from typing import Literal

from openai import BadRequestError, OpenAI
from pydantic import BaseModel

address, key, recording = sys.argv[1:]
chat, embed, whisper = (
    OpenAI(base_url=f"{address}/predictions/{name}/1.0/v1", api_key=key)
    for name in ("chat", "embed", "whisper")
)


class City(BaseModel):
    name: Literal["Paris", "Rome"]
    is_capital: bool


messages = [{"role": "user", "content": "What is the capital of France?"}]
asked = {"model": "chat", "messages": messages, "temperature": 0}
chunks = chat.chat.completions.create(**asked, max_tokens=24, stream=True)
answers = {
    "streamed": "".join(chunk.choices[0].delta.content or "" for chunk in chunks),
    "reply": chat.chat.completions.create(**asked, max_tokens=24).choices[0].message.content,
    "completion": chat.completions.create(model="chat", prompt="One, two,", temperature=0)
    .choices[0]
    .text,
    "parsed": chat.chat.completions.parse(**asked, response_format=City)
    .choices[0]
    .message.parsed.model_dump(),
    "embedding": embed.embeddings.create(model="embed", input="Hello.").data[0].embedding,
    "models": [model.id for model in chat.models.list()],
}
with open(recording, "rb") as file:
    answers["text"] = whisper.audio.transcriptions.create(model="whisper", file=file).text
try:
    chat.chat.completions.create(**asked, tools=[{"type": "function", "function": {"name": "f"}}])
except BadRequestError as error:
    answers["refused"] = error.param
print(json.dumps(answers))
