"""Calls the models of triton-client.test.ts with Triton's HTTP client, and prints what it gets."""

import json
import sys

import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

address, prompts, parameters = sys.argv[1], *map(json.loads, sys.argv[2:])
client = triton.InferenceServerClient(address)


def infer(model, arrays, binary_data=True, **options):
    inputs = [
        triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, binary_data
        )
        for name, array in arrays.items()
    ]
    return client.infer(model, inputs, **options)


def refusal(*args, **options):
    try:
        infer(*args, **options)
    except InferenceServerException as error:
        return [error.status(), error.message()]


def extremes():
    arrays = {"bool": np.array([[True, False]]), "string": np.array([["é".encode(), b""]], object)}
    for name, dtype in {"float16": np.float16, "float": np.float32, "double": np.float64}.items():
        arrays[name] = np.array([[np.finfo(dtype).min, 0.1], [np.nan, -0.0]], dtype)
    for name in [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]:
        arrays[name] = np.array([[np.iinfo(name).min, np.iinfo(name).max]], name)
    return arrays


def unchanged(arrays):
    result = infer("identity", arrays)

    def exactly(array):
        return (
            array.dtype,
            array.shape,
            array.tolist() if array.dtype == object else array.tobytes(),
        )

    return [
        name
        for name, array in arrays.items()
        if exactly(result.as_numpy(f"same_{name}")) == exactly(array)
    ]


def generated(**options):
    texts = {"text": np.array(prompts, object)}
    result = infer("writer", texts, parameters=parameters, **options)
    return [[json.loads(text) for text in row] for row in result.as_numpy("text")]


x = {"x": np.array([[1, 2], [3, 4]], np.float32)}
many = np.random.default_rng(0).integers(-99, 99, (100_000, 2)).astype(np.float32)
best = [triton.InferRequestedOutput("y", class_count=1)]
in_json = [triton.InferRequestedOutput("y", binary_data=False)]
answers = {
    "id": infer("model", x, request_id="mine").get_response()["id"],
    "defaults": infer("model", x).as_numpy("y").tolist(),
    "json": infer("model", x, False, outputs=in_json).as_numpy("y").tolist(),
    "large": np.array_equal(infer("model", {"x": many}).as_numpy("y"), many @ [[1, 2], [3, 4]]),
    "best": infer("model", x, outputs=best).as_numpy("y").astype(str).tolist(),
    "unchanged": unchanged(extremes()),
    "generated": generated(),
    "generatedFromJson": generated(binary_data=False),
    "wrongType": refusal("model", {"x": x["x"].astype(np.int32)}),
    "wrongOutput": refusal("model", x, outputs=[triton.InferRequestedOutput("z")]),
    "wrongParameter": refusal(
        "writer", {"text": np.array(["a"], object)}, parameters={"max_new_tokens": -1}
    ),
    "compressed": refusal("model", x, request_compression_algorithm="gzip"),
    "noModel": refusal("other", x),
    "version": refusal("model", x, model_version="1.0"),
}
print(json.dumps(answers))
