"""Writes a torchvision model with seeded weights as model.py and weights.pth, or as TorchScript,
and prints what TorchServe's own handler answers: HANDLER FOLDER IMAGE."""
import json
import sys
from pathlib import Path

import torch
from ts.torch_handler.image_classifier import ImageClassifier
from ts.torch_handler.image_segmenter import ImageSegmenter
from ts.torch_handler.object_detector import ObjectDetector

DETECTOR = """
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

class Model(FasterRCNN):
    def __init__(self):
        backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None)
        super().__init__(backbone, 5, min_size=320, max_size=480, rpn_post_nms_top_n_test=20)
"""
SEGMENTER = """
from torchvision.models import resnet18
from torchvision.models._utils import IntermediateLayerGetter
from torchvision.models.segmentation.fcn import FCN, FCNHead

class Model(FCN):
    def __init__(self):
        super().__init__(IntermediateLayerGetter(resnet18(), {"layer3": "out"}), FCNHead(256, 6))
"""
CLASSIFIER = "from torchvision.models import resnet18 as Model"

name, folder, image = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).read_bytes()
source, handler = {
    "object_detector": (DETECTOR, ObjectDetector()),
    "image_segmenter": (SEGMENTER, ImageSegmenter()),
    "image_classifier": (CLASSIFIER, ImageClassifier()),
}[name]
torch.manual_seed(0)
exec(source)
model = Model().eval()

# Random weights give every class the same score, unless the last layer is made decisive.
if name == "object_detector":
    model.roi_heads.box_predictor.cls_score.weight.data *= 4
    model.roi_heads.box_predictor.bbox_pred.weight.data *= 0.1
elif name == "image_segmenter":
    weights = model.classifier[-1].weight.data
    weights.sub_(weights.mean(1, keepdim=True)).mul_(10)
else:
    model.fc.weight.data *= 4

if name == "image_classifier":
    torch.jit.script(model).save(folder / "weights.pt")
else:
    (folder / "model.py").write_text(source)
    torch.save(model.state_dict(), folder / "weights.pth")
handler.model, handler.device = model, "cpu"
outputs = handler.inference(handler.preprocess([{"body": image}]))
if name == "image_segmenter":
    (folder / "probabilities.json").write_text(json.dumps(outputs["out"][0].softmax(0).flatten(1).T.tolist()))
print(json.dumps(handler.postprocess(outputs)[0]))
