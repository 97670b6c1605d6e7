"""Trains the model in examples/digits, and writes its sample request.

The data is "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, UCI Machine
Learning Repository, CC BY 4.0), as scikit-learn ships it: 1,797 pictures of 8 by 8 pixels.

Needs scikit-learn, onnx and Pillow, which `npm run test:e2e` installs in .cache/python.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

OUT = Path(__file__).parent.parent / "examples" / "digits"

pixels, labels = load_digits(return_X_y=True)
train_x, test_x, train_y, test_y = train_test_split(
    pixels / 16, labels, test_size=0.2, random_state=0, stratify=labels
)
network = MLPClassifier((48,), max_iter=1000, random_state=0).fit(train_x, train_y)
print(f"Accuracy on {len(test_y)} held-out digits: {network.score(test_x, test_y):.3f}")

weights = zip(("w1", "w2", "b1", "b2"), network.coefs_ + network.intercepts_)
graph = helper.make_graph(
    [
        helper.make_node("Flatten", ["image"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w1", "b1"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "w2", "b2"], ["logits"]),
    ],
    "digits",
    [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, 8, 8])],
    [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 10])],
    [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
onnx.checker.check_model(model)
onnx.save(model, OUT / "model.onnx")

seven = test_x[test_y == 7][0].reshape(8, 8)
Image.fromarray(np.round(seven * 255).astype(np.uint8)).save(OUT / "sample.png")
